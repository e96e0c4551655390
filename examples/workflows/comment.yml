# Runs a pipeline when a maintainer comments "/pipeline WHAT TO DO" on an issue.
# Copy it to .github/workflows/, and replace OWNER, TAG and the pipeline's path.
name: Pipeline from a comment

on:
  issue_comment:
    types: [created]

permissions: {}

jobs:
  authorize:
    if: ${{ !github.event.issue.pull_request && startsWith(github.event.comment.body, '/pipeline ') }}
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions:
      contents: read
    outputs:
      allowed: ${{ steps.role.outputs.allowed }}
    steps:
      # author_association would not do: a MEMBER or a COLLABORATOR may have only read access.
      - name: Ask for the commenter's role
        id: role
        env:
          GH_TOKEN: ${{ github.token }}
          COMMENTER: ${{ github.event.comment.user.login }}
        run: |
          role=$(gh api "repos/$GITHUB_REPOSITORY/collaborators/$COMMENTER/permission" --jq .role_name)
          case $role in
            admin | maintain) echo "allowed=true" >>"$GITHUB_OUTPUT" ;;
            *) echo "Only a maintainer or an admin can run the pipeline." ;;
          esac

  pipeline:
    needs: authorize
    if: needs.authorize.outputs.allowed == 'true'
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: OWNER/shell-use@TAG
        with:
          test: false
      # The comment goes from a variable to a file, so no shell ever reads it as code.
      - name: Run the pipeline
        env:
          COMMENT: ${{ github.event.comment.body }}
          # For a real model, install its CLI, and set its key and LLM (such as "claude -p") here.
        run: |
          printf '%s\n' "${COMMENT#* }" >"$RUNNER_TEMP/request.txt"
          shell-use batch examples/pipelines/article/pipeline.su \
            --id comment --input-file "$RUNNER_TEMP/request.txt"
      # Whoever can read the repository can read these, with all that the sessions showed.
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: pipeline
          path: output/comment
