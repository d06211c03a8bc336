name: cargo frame-diff
description: Stops stack regressions at the pull request.
branding:
  icon: layers
  color: orange

inputs:
  working-directory:
    description: The folder in which cargo runs.
    default: "."
  package:
    description: Packages to build, separated by spaces or commas.
    default: ""
  workspace:
    description: Build all packages of the workspace.
    default: "false"
  lib:
    description: Build the library.
    default: "false"
  bin:
    description: Binaries to build, separated by spaces or commas.
    default: ""
  example:
    description: Examples to build, separated by spaces or commas.
    default: ""
  tests:
    description: Build the tests.
    default: "false"
  features:
    description: Features to activate, separated by spaces or commas.
    default: ""
  all-features:
    description: Activate all features.
    default: "false"
  no-default-features:
    description: Do not activate the default feature.
    default: "false"
  target:
    description: The target triple to build for.
    default: ""
  profile:
    description: The cargo profile; release unless given.
    default: ""
  manifest-path:
    description: Path to Cargo.toml.
    default: ""
  locked:
    description: Require that Cargo.lock is up to date.
    default: "false"
  baseline:
    description: A batch or a binary to compare with.
    default: ""
  baseline-rev:
    description: A commit to compare with. By default, the event decides.
    default: ""
  baseline-version:
    description: A published version of the package to compare with.
    default: ""
  # Start of the thresholds' inputs, which a test writes.
  max-avg-growth:
    description: "The most that the average frame may grow [default: 5%]"
    default: ""
  max-worsened:
    description: "The most functions that may worsen, as a count or a percentage [default: off]"
    default: ""
  tolerance:
    description: "A change of at most this size is neither worsened nor improved [default: 0]"
    default: ""
  max-growth:
    description: "The most that one frame may grow [default: 2KiB]"
    default: ""
  max-new-frame:
    description: "The largest frame of an added function; twice this outside the workspace [default: 4KiB]"
    default: ""
  max-frame:
    description: "The largest frame of any function [default: off]"
    default: ""
  max-depth:
    description: "The most stack that any root may use [default: off]"
    default: ""
  max-depth-growth:
    description: "The most that the depth of any root may grow [default: 5% of its stack, at most 64KiB]"
    default: ""
  max-recursion-growth:
    description: "The most that one level of a recursion may grow [default: 25% and 256 bytes]"
    default: ""
  endless-recursion:
    description: "Fail a function that newly calls itself on every path [default: on]"
    default: ""
  lost-bound:
    description: "Fail a root that had a bound, which the workspace's code took away [default: on]"
    default: ""
  stack-size:
    description: "The stack that there is: a size, windows, thread, tokio, wasm, linux or macos [default: the binary's, or else the platform's]"
    default: ""
  min-headroom:
    description: "The least that any root must leave of its stack [default: off]"
    default: ""
  max-future:
    description: "The largest future of any task [default: off]"
    default: ""
  task-arena:
    description: "Fail tasks that outgrow the arena which their executor keeps them in [default: on]"
    default: ""
  max-spill-cost-growth:
    description: "The most that one function's spill cost may grow, as a number or a percentage [default: off]"
    default: ""
  # End of the thresholds.
  weights:
    description: A profile as folded stacks, for weighted averages.
    default: ""
  explain:
    description: Add the cause to each violation. It takes two more builds, and only when the gate fails.
    default: "true"
  config-file:
    description: A file to read the settings from, in place of Cargo.toml.
    default: ""
  args:
    description: More flags for the gate, quoted as in a shell. Nothing in them is expanded.
    default: ""
  fail-on-regression:
    description: Fail the job on a regression.
    default: "true"
  accept-label:
    description: A pull request with this label does not fail the job.
    default: "accept-stack-growth"
  upload-html:
    description: Upload the HTML report as an artifact of the run.
    default: "true"
  comment:
    description: Whether to keep a comment on the pull request (true, on-failure or false).
    default: "true"
  comment-key:
    description: Tells this comment from others. By default, the job and the build selection do.
    default: ""
  comment-author:
    description: The login that the token comments as. Needed only for a GitHub App's token.
    default: ""
  token:
    description: The token for the comment. The Action gives it to no other step.
    default: "${{ github.token }}"

outputs:
  verdict:
    description: pass, fail, or error if the stack could not be judged.
    value: ${{ steps.gate.outputs.verdict }}
  accepted:
    description: Whether a label accepted the regression.
    value: ${{ steps.gate.outputs.accepted }}
  average-growth:
    description: The growth of the average frame, in percent.
    value: ${{ steps.gate.outputs.average-growth }}
  worsened:
    description: The number of functions that worsened.
    value: ${{ steps.gate.outputs.worsened }}
  html-report:
    description: The path of the HTML report.
    value: ${{ steps.gate.outputs.html-report }}
  html-url:
    description: Where to download the HTML report, if it was uploaded.
    value: ${{ steps.upload.outputs.artifact-url }}
  json-report:
    description: The path of the JSON report.
    value: ${{ steps.gate.outputs.json-report }}
  markdown-report:
    description: The path of the Markdown report.
    value: ${{ steps.gate.outputs.markdown-report }}
  sarif-report:
    description: The path of the SARIF report.
    value: ${{ steps.gate.outputs.sarif-report }}
  junit-report:
    description: The path of the JUnit report.
    value: ${{ steps.gate.outputs.junit-report }}

runs:
  using: composite
  steps:
    - name: Find the tool
      id: tool
      shell: bash
      env:
        REPOSITORY: ${{ github.action_repository }}
        REF: ${{ github.action_ref }}
      run: |
        if command -v cargo-frame-diff >/dev/null; then
          echo "program=cargo-frame-diff" >>"$GITHUB_OUTPUT"
          exit
        fi
        cd "$GITHUB_ACTION_PATH"
        if [ "$REF" = "v$(sed -n 's/^version = "\(.*\)".*/\1/p' Cargo.toml)" ]; then
          folder="$RUNNER_TEMP/cargo-frame-diff-release"
          if bash .ci/download "$GITHUB_SERVER_URL/$REPOSITORY/releases/download/$REF" "$folder"; then
            echo "program=$folder/cargo-frame-diff" >>"$GITHUB_OUTPUT"
            exit
          fi
          echo "::warning title=frame-diff::The released tool cannot be used here, so it is built. The log says why."
        fi
        # One runner's containers can each have another C library.
        sources=$({
          find Cargo.toml Cargo.lock src -type f | LC_ALL=C sort | xargs cat
          cat /etc/os-release || true
          getconf GNU_LIBC_VERSION || true
        } 2>/dev/null | git hash-object --stdin)
        root="$RUNNER_TEMP/cargo-frame-diff"
        {
          echo "root=$root"
          echo "program=$root/bin/cargo-frame-diff"
          echo "key=frame-diff-tool-$RUNNER_OS-$RUNNER_ARCH-${ImageOS:-}-$sources"
        } >>"$GITHUB_OUTPUT"

    - name: Restore the tool
      id: tool-cache
      if: steps.tool.outputs.root != ''
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.tool.outputs.root }}
        key: ${{ steps.tool.outputs.key }}

    - name: Install the tool
      if: steps.tool.outputs.root != '' && steps.tool-cache.outputs.cache-hit != 'true'
      shell: bash
      env:
        ROOT: ${{ steps.tool.outputs.root }}
      # The job's flags and target are meant for the project, and not for this tool.
      run: |
        unset RUSTFLAGS CARGO_ENCODED_RUSTFLAGS CARGO_BUILD_RUSTFLAGS CARGO_BUILD_TARGET
        cd "$GITHUB_ACTION_PATH"
        cargo install --locked --path . --root "$ROOT" --target-dir "$RUNNER_TEMP/cargo-frame-diff-build"

    - name: Cache the tool
      if: steps.tool.outputs.root != '' && steps.tool-cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.tool.outputs.root }}
        key: ${{ steps.tool.outputs.key }}

    - name: Read the inputs and fetch the baseline
      id: prepare
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PROGRAM: ${{ steps.tool.outputs.program }}
        FRAME_DIFF_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        FRAME_DIFF_PACKAGE: ${{ inputs.package }}
        FRAME_DIFF_WORKSPACE: ${{ inputs.workspace }}
        FRAME_DIFF_LIB: ${{ inputs.lib }}
        FRAME_DIFF_BIN: ${{ inputs.bin }}
        FRAME_DIFF_EXAMPLE: ${{ inputs.example }}
        FRAME_DIFF_TESTS: ${{ inputs.tests }}
        FRAME_DIFF_FEATURES: ${{ inputs.features }}
        FRAME_DIFF_ALL_FEATURES: ${{ inputs.all-features }}
        FRAME_DIFF_NO_DEFAULT_FEATURES: ${{ inputs.no-default-features }}
        FRAME_DIFF_TARGET: ${{ inputs.target }}
        FRAME_DIFF_PROFILE: ${{ inputs.profile }}
        FRAME_DIFF_MANIFEST_PATH: ${{ inputs.manifest-path }}
        FRAME_DIFF_LOCKED: ${{ inputs.locked }}
        FRAME_DIFF_BASELINE: ${{ inputs.baseline }}
        FRAME_DIFF_BASELINE_REV: ${{ inputs.baseline-rev }}
        FRAME_DIFF_BASELINE_VERSION: ${{ inputs.baseline-version }}
        # Start of the thresholds' variables, which a test writes.
        FRAME_DIFF_MAX_AVG_GROWTH: ${{ inputs.max-avg-growth }}
        FRAME_DIFF_MAX_WORSENED: ${{ inputs.max-worsened }}
        FRAME_DIFF_TOLERANCE: ${{ inputs.tolerance }}
        FRAME_DIFF_MAX_GROWTH: ${{ inputs.max-growth }}
        FRAME_DIFF_MAX_NEW_FRAME: ${{ inputs.max-new-frame }}
        FRAME_DIFF_MAX_FRAME: ${{ inputs.max-frame }}
        FRAME_DIFF_MAX_DEPTH: ${{ inputs.max-depth }}
        FRAME_DIFF_MAX_DEPTH_GROWTH: ${{ inputs.max-depth-growth }}
        FRAME_DIFF_MAX_RECURSION_GROWTH: ${{ inputs.max-recursion-growth }}
        FRAME_DIFF_ENDLESS_RECURSION: ${{ inputs.endless-recursion }}
        FRAME_DIFF_LOST_BOUND: ${{ inputs.lost-bound }}
        FRAME_DIFF_STACK_SIZE: ${{ inputs.stack-size }}
        FRAME_DIFF_MIN_HEADROOM: ${{ inputs.min-headroom }}
        FRAME_DIFF_MAX_FUTURE: ${{ inputs.max-future }}
        FRAME_DIFF_TASK_ARENA: ${{ inputs.task-arena }}
        FRAME_DIFF_MAX_SPILL_COST_GROWTH: ${{ inputs.max-spill-cost-growth }}
        # End of the thresholds.
        FRAME_DIFF_CONFIG_FILE: ${{ inputs.config-file }}
        FRAME_DIFF_WEIGHTS: ${{ inputs.weights }}
        FRAME_DIFF_EXPLAIN: ${{ inputs.explain }}
        FRAME_DIFF_ARGS: ${{ inputs.args }}
        FRAME_DIFF_FAIL_ON_REGRESSION: ${{ inputs.fail-on-regression }}
        FRAME_DIFF_ACCEPT_LABEL: ${{ inputs.accept-label }}
        FRAME_DIFF_UPLOAD_HTML: ${{ inputs.upload-html }}
        FRAME_DIFF_COMMENT: ${{ inputs.comment }}
        FRAME_DIFF_COMMENT_KEY: ${{ inputs.comment-key }}
      # The runner reads the two streams in any order, and the tool turns its commands off and on.
      run: '"$PROGRAM" action prepare 2>&1'

    - name: Restore the baseline's batch
      id: baseline-cache
      if: steps.prepare.outputs.cache-key != ''
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.prepare.outputs.cache-path }}
        key: ${{ steps.prepare.outputs.cache-key }}

    - name: Measure and judge
      id: gate
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PROGRAM: ${{ steps.tool.outputs.program }}
        FRAME_DIFF_INPUTS: ${{ steps.prepare.outputs.inputs }}
      run: '"$PROGRAM" action gate 2>&1'

    - name: Cache the baseline's batch
      if: steps.prepare.outputs.cache-key != '' && steps.baseline-cache.outputs.cache-hit != 'true' && steps.gate.outputs.verdict != 'error'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.prepare.outputs.cache-path }}
        key: ${{ steps.prepare.outputs.cache-key }}

    - name: Upload the HTML report
      id: upload
      if: steps.gate.outputs.artifact != ''
      # A full quota, or a server without this service, must not change the verdict.
      continue-on-error: true
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      with:
        name: ${{ steps.gate.outputs.artifact }}
        path: ${{ steps.gate.outputs.html-report }}

    - name: Comment on the pull request
      shell: bash
      env:
        PROGRAM: ${{ steps.tool.outputs.program }}
        FRAME_DIFF_INPUTS: ${{ steps.prepare.outputs.inputs }}
        FRAME_DIFF_VERDICT: ${{ steps.gate.outputs.verdict }}
        FRAME_DIFF_COMMENT_AUTHOR: ${{ inputs.comment-author }}
        FRAME_DIFF_TOKEN: ${{ inputs.token }}
      run: '"$PROGRAM" action comment'

    - name: Give the verdict
      shell: bash
      env:
        STATUS: ${{ steps.gate.outputs.status }}
      run: exit "${STATUS:-2}"
