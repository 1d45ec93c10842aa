# Stands in for Claude Code, at next to no cost: 200 lines of activity, one file, and a result.
read -r _
echo '{"type":"control_response","response":{"request_id":"initialize","response":{"current_permission_mode":"acceptEdits"}}}'
# Other requests may come before the prompt.
while read -r prompt; do
    case $prompt in *'"uuid":"'*) break ;; esac
done
uuid=${prompt##*'"uuid":"'}
echo '{"type":"system","subtype":"init","session_id":"'"$COLI_TASK"'","permissionMode":"acceptEdits"}'

# The benchmark holds this lock for as long as the sessions are to wait.
flock --shared "$HOME/gate" true

for line in $(seq 200); do
    echo '{"type":"assistant","message":{"id":"'"$line"'","model":"m","content":[{"type":"text","text":"Line '"$line"' of what an agent says while it reads the code and runs the tests."}]}}'
done
echo "$COLI_TASK" >"$COLI_TASK.txt"
echo '{"type":"result","subtype":"success","structured_output":{"title":"Add the file","body":"It adds the file that the issue asks for, and nothing else."},"model_usage_since_last_result":{"m":{"inputTokens":900,"outputTokens":90,"costUSD":0.01}}}'
echo '{"type":"command_lifecycle","command_uuid":"'"${uuid%%'"'*}"'","state":"completed"}'
while read -r _; do :; done
