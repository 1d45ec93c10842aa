# One task by hand, with no reuse. The arguments are how much to do, and the task's number.
# The variables say how to install, how to run each check, and which files the task changes.
repo=$PWD
name=$1-$2

check_out() {
    # git fails if it reads the record of a worktree that is still being made.
    flock "$repo/.git" git -C "$repo" worktree add --quiet --detach "$repo/../by-hand/$name$1" "$2"
    cd "$repo/../by-hand/$name$1"
}

# Like coli, this goes on after a check that fails.
checks_pass() {
    printf '%s\n' "$CHECKS" | {
        status=0
        while read -r check; do
            $check </dev/null || status=1
        done
        exit $status
    }
}

# coli removes the checkouts in which it has run checks, too.
examine() {
    $INSTALL_FOR_CHECKS
    result=failed
    if checks_pass; then
        result=passed
    fi
    [ $result = "$1" ]
    rm -rf "$PWD"
    cd "$repo"
}

check_out "" main
$INSTALL
[ "$1" != install ] || exit 0

claude -p --permission-mode acceptEdits --json-schema "$SCHEMA" "Add feature number $2." </dev/null
git add --all
git commit --quiet --message "Add a feature"
if [ "$1" = once ]; then
    $TEST
    exit
fi

head=$(git rev-parse HEAD)
check_out .commit "$head"
examine passed

check_out .base main
examine passed

check_out .trial main
git checkout --quiet "$head" -- "$NEW_TEST"
examine failed

check_out .broken "$head"
echo ')( broken' >"$SOURCE"
examine failed
