#!/bin/sh
# Starts the coding agent that $1 names against mock_model.py: with a clean environment, a dummy key,
# and a network that has only loopback. With a script as $2, it runs that in the agent's place.
set -eu
if [ "$1" != inside ]; then
    exec bwrap --dev-bind / / --unshare-net env -i PATH="$PATH" TERM="$TERM" LANG=C.UTF-8 HOME="$PWD/home" \
        MOCK_SILENCE="${MOCK_SILENCE-2}" sh "$0" inside "$@"
fi
shift
python3 mock_model.py </dev/null >mock.log 2>&1
agent=$PWD/node_modules/.bin/$1 url=http://127.0.0.1:8080
mkdir -p "$HOME/.codex" "$HOME/.gemini" work
cd work
case $1 in
codex)
    cat >"$HOME/.codex/config.toml" <<END
model = "mock"
model_provider = "mock"
check_for_update_on_startup = false
model_providers.mock = { name = "mock", base_url = "$url/v1", env_key = "MOCK_KEY" }
projects."$PWD".trust_level = "trusted"
END
    export MOCK_KEY=dummy
    ;;
claude)
    cat >"$HOME/.claude.json" <<END
{"hasCompletedOnboarding": true, "projects": {"$PWD": {"hasTrustDialogAccepted": true}}}
END
    export ANTHROPIC_BASE_URL=$url ANTHROPIC_AUTH_TOKEN=dummy CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1
    [ $# = 2 ] || exec "$agent" --permission-mode default
    ;;
gemini)
    cat >"$HOME/.gemini/settings.json" <<END
{"security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": false}},
 "general": {"enableAutoUpdate": false}, "privacy": {"usageStatisticsEnabled": false}}
END
    export GOOGLE_GEMINI_BASE_URL=$url GEMINI_API_KEY=dummy GEMINI_MODEL=gemini-2.5-pro
    ;;
opencode)
    cat >opencode.json <<END
{"model": "anthropic/claude-sonnet-4-5", "autoupdate": false, "permission": {"bash": "ask"},
 "provider": {"anthropic": {"options": {"baseURL": "$url/v1", "apiKey": "dummy"}}}}
END
    export OPENCODE_DISABLE_MODELS_FETCH=1 OPENCODE_DISABLE_DEFAULT_PLUGINS=1
    ;;
esac
[ $# = 2 ] || exec "$agent"
PATH=$(dirname "$agent"):$PATH exec sh -euc "$2"
