# Destroys a pull request's preview cluster when the pull request is closed. Copy it to .github/workflows/.
# It has been checked with actionlint, and has not run on GitHub. recipes.md says what it needs.
name: Tear down the preview cluster

# Unlike pull_request, this also runs for a pull request that has a conflict, and checks out the default branch.
# Never check out the pull request's own head here.
on:
  pull_request_target:
    types: [closed]

permissions: {}

# Give the workflow that creates the cluster the same group, so that the two never overlap.
concurrency:
  group: preview-${{ github.event.number }}
  cancel-in-progress: false

jobs:
  destroy:
    # A fork's pull request never had a cluster.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    environment: preview
    permissions:
      contents: read
      id-token: write
    env:
      # The name comes from the number. A branch's name or a title is text that anyone can choose.
      TF_VAR_cluster_name: preview-${{ github.event.number }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - name: Install cluster-sweeper
        working-directory: ${{ runner.temp }}
        env:
          ARCHIVE_URL: ${{ vars.SWEEPER_ARCHIVE_URL }}
          ARCHIVE_SHA256: ${{ vars.SWEEPER_ARCHIVE_SHA256 }}
        run: |
          curl --fail --silent --show-error --location --output sweeper.tar.gz "$ARCHIVE_URL"
          echo "$ARCHIVE_SHA256  sweeper.tar.gz" | sha256sum --check
          mkdir sweeper
          tar --extract --file sweeper.tar.gz --strip-components 1 --directory sweeper
          echo "$PWD/sweeper" >> "$GITHUB_PATH"

      - uses: hashicorp/setup-terraform@v3

      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.TEARDOWN_ROLE_ARN }}
          role-session-name: teardown-${{ env.TF_VAR_cluster_name }}
          role-duration-seconds: 7200
          aws-region: ${{ vars.AWS_REGION }}

      # The configuration has the destroy hook, which sweeps between the cluster and its VPC.
      - name: Destroy the cluster, sweep, and destroy the VPC
        working-directory: preview
        run: |
          terraform init -input=false
          terraform workspace select "$TF_VAR_cluster_name"
          terraform destroy -auto-approve -input=false
