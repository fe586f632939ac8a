name: Sluice
description: Says what a pull request does to rate limits, authentication and deployment checks, and fails if it weakens them

inputs:
  path:
    description: The folder of manifests, inside the repository
    default: .
  tests:
    description: A file or folder of request tests. Without it, none run
    default: ""
  token:
    description: A token that may comment on the pull request. If empty, there is only the job's summary
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - uses: actions/setup-node@v4
      with:
        node-version: 24
    # The version is that of the action, and its lock file fixes every library.
    - name: Build Sluice
      shell: bash
      working-directory: ${{ github.action_path }}
      run: npm ci --no-audit --no-fund
    # On a pull request, the checkout is the merge commit, whose first parent is the base branch.
    - name: Compare with the base branch
      shell: bash
      env:
        FOLDER: ${{ inputs.path }}
      run: |
        git rev-parse --quiet --verify HEAD^1 >/dev/null ||
          { echo "::error::Give actions/checkout a fetch-depth of 2."; exit 1; }
        base=$(mktemp -d -p "$RUNNER_TEMP")
        git worktree add --quiet --detach "$base" HEAD^1
        mkdir -p "$base/$FOLDER"
        node "$GITHUB_ACTION_PATH/dist/sluice.js" plan -f "$FOLDER" --against "$base/$FOLDER" --strict -o markdown |
          tee "$RUNNER_TEMP/sluice.md" >>"$GITHUB_STEP_SUMMARY"
    - name: Test the requests
      if: ${{ !cancelled() && inputs.tests != '' }}
      shell: bash
      env:
        FOLDER: ${{ inputs.path }}
        TESTS: ${{ inputs.tests }}
      run: node "$GITHUB_ACTION_PATH/dist/sluice.js" test "$TESTS" -f "$FOLDER"
    # A pull request from a fork gets a token that cannot comment.
    - name: Comment on the pull request
      if: ${{ !cancelled() && inputs.token != '' && github.event.pull_request.head.repo.full_name == github.repository }}
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        PULL_REQUEST: ${{ github.event.pull_request.html_url }}
      run: |
        [[ -s $RUNNER_TEMP/sluice.md ]] || exit 0
        gh pr comment "$PULL_REQUEST" --body-file "$RUNNER_TEMP/sluice.md" --edit-last --create-if-none
