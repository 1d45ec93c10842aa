# Run in an empty repository called app. Makes what the release left there and in its one task's worktree.
git fast-import --quiet --force <"$1/history.txt"
git reset --quiet --hard main
git config branch.loc-1-half-done.coli-owner '5309b3953f78e705 LOC-1'
echo /.colinear-subtasks.md >>.git/info/exclude
git worktree add --quiet ../app-worktrees/LOC-1 loc-1-half-done
printf '5309b3953f78e705 LOC-1' >.git/worktrees/LOC-1/coli-owner
printf '{"from":"branch","id":"43160440-2604-4c8f-9cf1-0d2c52911abb"}' >.git/worktrees/LOC-1/coli-cut

cd ../app-worktrees/LOC-1
echo staged >staged.txt
git add staged.txt
echo draft >draft.txt
echo mine >.env
