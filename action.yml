name: hatrack
description: Check, test, compare or deploy a project's Claude Code configuration
inputs:
  root:
    description: The directory that contains .context.aictx
    default: .
  token:
    description: A token that can read the private includes on this GitHub server
    default: ""
  base:
    description: A revision. The job summary shows what has changed in each profile's session since that revision.
    default: ""
  check:
    description: Whether to run hatrack check
    default: "true"
  require:
    description: The includes whose guards must be in force, one per line
    default: ""
  strict:
    description: Whether a warning fails the check
    default: "false"
  test:
    description: Whether to trust the project and run hatrack test. Claude Code must be on the PATH.
    default: "false"
  deploy:
    description: A profile to trust and deploy for the later steps
    default: ""
runs:
  using: composite
  steps:
    - name: Set up Node.js
      uses: actions/setup-node@v7
      with:
        node-version: 26
        package-manager-cache: false
    # hashFiles() reads only the workspace, which does not contain the action.
    - name: Compute the cache key
      id: build
      shell: bash
      working-directory: ${{ github.action_path }}
      run: |
        source_hash=$(find src .config/*.ts package.json package-lock.json -type f -print0 | LC_ALL=C sort -z | xargs -0 cat | git hash-object --stdin)
        echo "key=hatrack-$RUNNER_OS-$RUNNER_ARCH-$source_hash" >> "$GITHUB_OUTPUT"
        echo "directory=$(node -p 'path.resolve("dist")')" >> "$GITHUB_OUTPUT"
    - name: Restore the build
      id: cache
      uses: actions/cache/restore@v6
      with:
        key: ${{ steps.build.outputs.key }}
        path: ${{ steps.build.outputs.directory }}
    - name: Build hatrack
      if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      working-directory: ${{ github.action_path }}
      run: node .config/prepare.ts
    # The build is saved before any code of the project runs, and even if a later step fails.
    - name: Save the build
      if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v6
      with:
        key: ${{ steps.build.outputs.key }}
        path: ${{ steps.build.outputs.directory }}
    - name: Run hatrack
      shell: bash
      env:
        HATRACK_ROOT: ${{ inputs.root }}
        HATRACK_TOKEN: ${{ inputs.token }}
        HATRACK_BASE: ${{ inputs.base }}
        HATRACK_CHECK: ${{ inputs.check }}
        HATRACK_REQUIRE: ${{ inputs.require }}
        HATRACK_STRICT: ${{ inputs.strict }}
        HATRACK_TEST: ${{ inputs.test }}
        HATRACK_DEPLOY: ${{ inputs.deploy }}
      run: |
        run_hatrack() { node "$GITHUB_ACTION_PATH/dist/hatrack.cjs" "$@" --root="$HATRACK_ROOT"; }

        for value in "$HATRACK_CHECK" "$HATRACK_STRICT" "$HATRACK_TEST"; do
          if [[ $value != true && $value != false ]]; then
            echo "::error::The inputs check, strict and test must be true or false."
            exit 2
          fi
        done
        check_flags=()
        if [[ $HATRACK_STRICT == true ]]; then check_flags+=(--strict); fi
        while read -r include; do
          if [[ -n $include ]]; then check_flags+=("--require=$include"); fi
        done <<< "$HATRACK_REQUIRE"
        if [[ $HATRACK_CHECK == false && ${#check_flags[@]} -gt 0 ]]; then
          echo "::error::The inputs require and strict need check to be true."
          exit 2
        fi

        # Git sends the token only to this server, and the token is in no file or command line.
        if [[ -n $HATRACK_TOKEN ]]; then
          index=${GIT_CONFIG_COUNT:-0}
          export GIT_CONFIG_COUNT=$((index + 1))
          export "GIT_CONFIG_KEY_$index=credential.$GITHUB_SERVER_URL.helper"
          export "GIT_CONFIG_VALUE_$index=!printf 'username=x-access-token\npassword=%s\n' \"\$HATRACK_TOKEN\"; :"
        fi

        # Each report runs even if an earlier one fails.
        exit_code=0
        if [[ -n $HATRACK_BASE ]]; then
          run_hatrack diff --base="$HATRACK_BASE" --format=markdown >> "$GITHUB_STEP_SUMMARY" || exit_code=$?
        fi
        if [[ $HATRACK_CHECK == true ]]; then run_hatrack check "${check_flags[@]}" || exit_code=$?; fi
        if [[ $HATRACK_TEST == true ]]; then run_hatrack test --trust || exit_code=$?; fi
        if [[ -n $HATRACK_DEPLOY && $exit_code == 0 ]]; then run_hatrack deploy --profile="$HATRACK_DEPLOY" --trust; fi
        exit "$exit_code"
