#!/bin/sh
# A script in place of an LLM CLI. It makes the files that each example's prompt asks for.
set -eu
role=$(printf '%s\n' "$1" | head -n 1)
echo "stand-in, since LLM is not set: $role"
case $role in
*outliner*)
    printf '# %s\n\n1. Opening\n2. Close\n' "$(cat request.txt)" >outline.md
    ;;
*writer*)
    sed 's/^[0-9]\. \(.*\)/## \1/' outline.md >draft.md
    ;;
*reviewer*)
    echo "Verdict: $(grep -c '^## ' draft.md) sections, as outlined" >review.md
    cp draft.md article.md
    ;;
*planner*)
    printf '# %s\n\n- [ ] Write the code\n- [ ] Write the README\n' "$(cat request.txt)" >PLAN.md
    ;;
*executor*)
    task=$(sed -n 's/^- \[ \] //p' PLAN.md | head -n 1)
    echo "$task" >>WORKLOG.md
    awk '!done && sub(/\[ \]/, "[x]") { done = 1 } 1' PLAN.md >PLAN.new
    # As a model does, it finds more work on the way.
    if [ "$task" = "Write the code" ]; then echo '- [ ] Write the tests' >>PLAN.new; fi
    mv PLAN.new PLAN.md
    ;;
*)
    echo "no script for this prompt" >&2
    exit 1
    ;;
esac
