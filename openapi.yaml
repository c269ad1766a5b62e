openapi: 3.0.3
info:
  title: Stackyard
  version: "1"
  description: |
    Order Terraform modules from a catalog. Each order becomes a stack with a state of its own.

    A token belongs to one tenant, and another tenant's object answers 404. Errors are RFC 9457
    problems with a stable `code`. Numbers in inputs and outputs keep every digit.
  license:
    name: Apache-2.0

    With `Accept: text/csv`, a route that lists `items` answers with all its pages as CSV, up to 100,000 rows.
security:
  - bearer: []
  - basic: []

paths:
  /healthz:
    get:
      operationId: getHealth
      summary: Say whether the process is up
      security: []
      responses:
        "200": { $ref: "#/components/responses/HealthAnswer" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /readyz:
    get:
      operationId: getReadiness
      summary: Say whether the process can reach its database
      security: []
      responses:
        "200": { $ref: "#/components/responses/HealthAnswer" }
        default: { $ref: "#/components/responses/ProblemAnswer" }

  /v1/tenants:
    get:
      operationId: listTenants
      summary: List the tenants, by name
      description: Needs the operator token.
      parameters:
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page of tenants.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/TenantList" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
    post:
      operationId: createTenant
      summary: Create a tenant and its first admin token
      description: Needs the operator token. The tenant's token is shown this once.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/NewTenant" }
      responses:
        "201":
          description: The tenant.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/CreatedTenant" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/tenants/{tenant}:
    delete:
      operationId: deleteTenant
      summary: Delete a tenant with all its data
      description: Needs the operator token. A tenant with a live stack or an active run is 409. Its states and its audit trail go too.
      parameters:
        - { name: tenant, in: path, required: true, schema: { type: string } }
      responses:
        "200":
          description: The tenant as it was.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Tenant" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
    patch:
      operationId: updateTenant
      summary: Change a tenant's limits
      description: Needs the operator token.
      parameters:
        - { name: tenant, in: path, required: true, schema: { type: string } }
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/TenantChange" }
      responses:
        "200":
          description: The tenant.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Tenant" }
        default: { $ref: "#/components/responses/ProblemAnswer" }

  /v1/catalog:
    get:
      operationId: listItems
      summary: List the items that can be ordered, by name
      parameters:
        - name: search
          in: query
          x-go-type-skip-optional-pointer: false
          description: Words that must each be in the item's name, title, category or README.
          schema: { type: string }
        - name: category
          in: query
          x-go-type-skip-optional-pointer: false
          description: In any letter case.
          schema: { type: string }
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page of items.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/ItemList" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/catalog/{item}:
    get:
      operationId: getItem
      summary: Get an item with its versions
      parameters:
        - $ref: "#/components/parameters/ItemName"
      responses:
        "200":
          description: The item.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Item" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
    patch:
      operationId: updateItem
      summary: Limit where, and for how long, an item can be ordered, or schedule the search for its new versions
      description: With an empty list of workspaces, it can be ordered into all. Its stacks elsewhere can still be changed and destroyed.
      parameters:
        - $ref: "#/components/parameters/ItemName"
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/ItemChange" }
      responses:
        "200":
          description: The item.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Item" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/catalog/{item}/versions/{version}:
    parameters:
      - $ref: "#/components/parameters/ItemName"
      - { name: version, in: path, required: true, schema: { type: string } }
    put:
      operationId: publishVersion
      summary: Publish a version from an archive, from git or from a registry
      description: |
        The archive and the module's own files are checked at once. A worker then fetches child
        modules and providers: poll the version until it is `ready` or `failed`. Sending the same
        content again changes nothing, and other content is 409, unless the version failed.
      parameters:
        - name: subdir
          in: query
          x-go-type-skip-optional-pointer: false
          description: The root module's folder within the archive.
          schema: { type: string }
        - name: manifest
          in: query
          x-go-type-skip-optional-pointer: false
          description: A stackyard.hcl, in place of any in the archive.
          schema: { type: string }
        - name: engine
          in: query
          x-go-type-skip-optional-pointer: false
          description: By default Terraform, or OpenTofu where the module has .tofu files or Terraform is not installed.
          schema: { $ref: "#/components/schemas/Engine" }
      requestBody:
        required: true
        description: A tar.gz or zip, under any content type but JSON's; or JSON that names a repository or a registry module.
        content:
          application/json:
            schema: { $ref: "#/components/schemas/GitPublication" }
          application/octet-stream:
            schema: { type: string, format: binary }
      responses:
        "202": { $ref: "#/components/responses/VersionAnswer" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
    get:
      operationId: getVersion
      summary: Get a version with its input schema
      responses:
        "200": { $ref: "#/components/responses/VersionAnswer" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
    patch:
      operationId: updateVersion
      summary: Deprecate or retire a version, or offer it again
      description: A retired version takes no orders. Its stacks can still be changed and destroyed.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/VersionChange" }
      responses:
        "200": { $ref: "#/components/responses/VersionAnswer" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/catalog/{item}/versions/{version}/sheet:
    get:
      operationId: getEmptySheet
      summary: Download a workbook with a column for each input, to fill in for a bulk order
      parameters:
        - $ref: "#/components/parameters/ItemName"
        - { name: version, in: path, required: true, schema: { type: string } }
      responses:
        "200":
          description: An .xlsx file.
          content:
            application/vnd.openxmlformats-officedocument.spreadsheetml.sheet:
              schema: { type: string, format: binary }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/catalog/{item}/discover:
    post:
      operationId: discoverVersions
      summary: Publish the new semver tags of an item's repository, or its registry's new versions
      description: It takes the highest 20 tags that the item has no version for, with the settings of its last publishing from there.
      parameters:
        - $ref: "#/components/parameters/ItemName"
      responses:
        "202":
          description: What became of each tag.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/DiscoveryList" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/catalog/{item}/diff:
    get:
      operationId: diffVersions
      summary: Show which inputs differ between two versions
      parameters:
        - $ref: "#/components/parameters/ItemName"
        - { name: from, in: query, required: true, schema: { type: string } }
        - { name: to, in: query, required: true, schema: { type: string } }
      responses:
        "200":
          description: The inputs that differ.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/InputDifferenceList" }
        default: { $ref: "#/components/responses/ProblemAnswer" }

  /v1/sources:
    get:
      operationId: listSources
      summary: List the tenant's sources, without their secrets
      responses:
        "200":
          description: The sources, by name.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/SourceList" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/sources/{name}:
    parameters:
      - { name: name, in: path, required: true, schema: { type: string } }
    put:
      operationId: putSource
      summary: Store the credentials and the CA for the URLs under a prefix
      description: It replaces all of a source of that name. Root modules, child modules and providers are fetched with it.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/SourceChange" }
      responses:
        "200": { $ref: "#/components/responses/SourceAnswer" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
    delete:
      operationId: deleteSource
      summary: Delete a source
      responses:
        "200": { $ref: "#/components/responses/SourceAnswer" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/hooks/{tenant_id}/{name}:
    post:
      operationId: receivePush
      summary: Take a git host's push, and look for new tags
      description: >-
        This is a source's `hook_url`. One of the headers must show its `hook_secret`. The items whose repository lies under the source,
        and is named in the body, are then searched for new tags.
      security: []
      parameters:
        - { name: tenant_id, in: path, required: true, schema: { type: string } }
        - { name: name, in: path, required: true, schema: { type: string } }
        - { name: X-Hub-Signature-256, in: header, x-go-type-skip-optional-pointer: false, description: "GitHub's HMAC-SHA256 of the body.", schema: { type: string } }
        - { name: X-Gitea-Signature, in: header, x-go-type-skip-optional-pointer: false, description: The same from Gitea., schema: { type: string } }
        - { name: X-Hub-Signature, in: header, x-go-type-skip-optional-pointer: false, description: The same from Bitbucket., schema: { type: string } }
        - { name: X-Gitlab-Token, in: header, x-go-type-skip-optional-pointer: false, description: The secret itself., schema: { type: string } }
        - { name: Authorization, in: header, x-go-type-skip-optional-pointer: false, description: "Basic, with the secret as the password, from Azure DevOps.", schema: { type: string } }
      requestBody:
        required: true
        description: Up to 4 MB, under any content type.
        content:
          application/octet-stream:
            schema: { type: string, format: binary }
      responses:
        "204": { description: The push has been noted. }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/variable-sets:
    get:
      operationId: listVariableSets
      summary: List variable sets, by name
      parameters:
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page of sets.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/VariableSetList" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/variable-sets/{name}:
    parameters:
      - { name: name, in: path, required: true, schema: { type: string } }
    patch:
      operationId: updateVariableSet
      summary: Change a variable set, creating it if need be
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/VariableSetChange" }
      responses:
        "200":
          description: The set.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/VariableSet" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
    delete:
      operationId: deleteVariableSet
      summary: Delete a variable set that no workspace uses
      responses:
        "200":
          description: The set that was.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/VariableSet" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/workspaces:
    post:
      operationId: createWorkspace
      summary: Create a workspace
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/NewWorkspace" }
      responses:
        "201": { $ref: "#/components/responses/WorkspaceAnswer" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
    get:
      operationId: listWorkspaces
      summary: List workspaces, by name
      parameters:
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page of workspaces.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/WorkspaceList" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/workspaces/{workspace}:
    parameters:
      - { name: workspace, in: path, required: true, schema: { type: string } }
    get:
      operationId: getWorkspace
      summary: Get a workspace
      responses:
        "200": { $ref: "#/components/responses/WorkspaceAnswer" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
    patch:
      operationId: updateWorkspace
      summary: Change a workspace
      description: What is not named stays as it is. No stack changes until its next run.
      parameters:
        - name: If-Match
          in: header
          description: "The `ETag` that you read. The answer is 412 if the workspace has changed since."
          schema: { type: string }
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/WorkspaceChange" }
      responses:
        "200": { $ref: "#/components/responses/WorkspaceAnswer" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
    delete:
      operationId: deleteWorkspace
      summary: Delete a workspace that has no live stack
      description: "Its settings, grants and policies go with it. Its destroyed stacks stay on record."
      responses:
        "200": { $ref: "#/components/responses/WorkspaceAnswer" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/workspaces/{workspace}/candidates:
    get:
      operationId: listCandidates
      summary: List an item's stacks that a workspace's may depend on
      parameters:
        - { name: workspace, in: path, required: true, schema: { type: string } }
        - name: item
          in: query
          required: true
          schema: { type: string }
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page of them.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/CandidateList" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/workspaces/{workspace}/trust:
    get:
      operationId: getWorkspaceTrust
      summary: Get the Terraform code that makes other systems trust a workspace's runs
      parameters:
        - { name: workspace, in: path, required: true, schema: { type: string } }
      responses:
        "200":
          description: The code for each dynamic credential, also for those from variable sets.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/WorkspaceTrust" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/issuer:
    get:
      operationId: getIssuer
      summary: Get the OIDC issuer that signs the tokens of the tenant's runs
      responses:
        "200": { $ref: "#/components/responses/IssuerAnswer" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/issuer/rotate:
    post:
      operationId: rotateIssuerKey
      summary: Have the issuer's next key sign from now on
      description: The former key stays published until its last token has expired, so no run is broken.
      parameters:
        - name: revoke
          in: query
          x-go-type-skip-optional-pointer: false
          description: Replace every key at once, after a leak. Runs that are under way may fail.
          schema: { type: boolean }
      responses:
        "200": { $ref: "#/components/responses/IssuerAnswer" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/issuers/{tenant_id}/.well-known/openid-configuration:
    get:
      operationId: discoverIssuer
      summary: Get an issuer's discovery document
      security: []
      parameters:
        - { name: tenant_id, in: path, required: true, schema: { type: string } }
      responses:
        "200":
          description: As OpenID Connect Discovery has it.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/IssuerConfiguration" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/issuers/{tenant_id}/jwks:
    get:
      operationId: getIssuerKeys
      summary: Get an issuer's public keys
      security: []
      parameters:
        - { name: tenant_id, in: path, required: true, schema: { type: string } }
      responses:
        "200":
          description: A JSON Web Key Set.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/KeySet" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/policies:
    get:
      operationId: listPolicies
      summary: List the tenant's policies, and then a workspace's
      parameters:
        - $ref: "#/components/parameters/PolicyWorkspace"
      responses:
        "200":
          description: The policies.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/PolicyList" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/policies/{name}:
    put:
      operationId: putPolicy
      summary: Compile a policy, and store it in place of any of its name
      parameters:
        - { name: name, in: path, required: true, schema: { type: string } }
        - $ref: "#/components/parameters/PolicyWorkspace"
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/PolicyChange" }
      responses:
        "200":
          description: The policy.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Policy" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
    delete:
      operationId: deletePolicy
      summary: Delete a policy
      parameters:
        - { name: name, in: path, required: true, schema: { type: string } }
        - $ref: "#/components/parameters/PolicyWorkspace"
      responses:
        "200":
          description: The policy that was.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Policy" }
        default: { $ref: "#/components/responses/ProblemAnswer" }

  /v1/policy-trials:
    post:
      operationId: tryPolicy
      summary: Have a policy judge recent plans, and store nothing
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/PolicyTrial" }
      responses:
        "200":
          description: Newest first.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/TriedPlanList" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/stacks:
    post:
      operationId: orderStack
      summary: Order an item into a workspace, as a new stack
      parameters:
        - $ref: "#/components/parameters/OnBehalfOf"
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Order" }
      responses:
        "202": { $ref: "#/components/responses/StackAnswer" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
    get:
      operationId: listStacks
      summary: List stacks, newest first
      parameters:
        - name: live
          in: query
          x-go-type-skip-optional-pointer: false
          description: Only those that are not destroyed.
          schema: { type: boolean }
        - name: awaiting_approval
          in: query
          x-go-type-skip-optional-pointer: false
          description: Only those whose run awaits approval.
          schema: { type: boolean }
        - name: workspace
          in: query
          x-go-type-skip-optional-pointer: false
          schema: { type: string }
        - name: item
          in: query
          x-go-type-skip-optional-pointer: false
          schema: { type: string }
        - name: status
          in: query
          x-go-type-skip-optional-pointer: false
          schema: { $ref: "#/components/schemas/StackStatus" }
        - name: drift
          in: query
          x-go-type-skip-optional-pointer: false
          schema: { $ref: "#/components/schemas/DriftStatus" }
        - name: name
          in: query
          x-go-type-skip-optional-pointer: false
          description: Only stacks of this name. A destroyed one keeps its own, so add `live` for the one that has it now.
          schema: { type: string }
        - name: ticket
          in: query
          x-go-type-skip-optional-pointer: false
          description: The number of any of the stack's ServiceNow tickets.
          schema: { type: string }
        - name: external_ref
          in: query
          x-go-type-skip-optional-pointer: false
          schema: { type: string }
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
        - name: outdated
          in: query
          x-go-type-skip-optional-pointer: false
          description: "Only those that are marked as outdated."
          schema: { type: boolean }
        - name: search
          in: query
          x-go-type-skip-optional-pointer: false
          description: "A part of the name, in any letter case."
          schema: { type: string }
        - name: owner
          in: query
          x-go-type-skip-optional-pointer: false
          description: "A subject, or `me` for the caller and the caller's groups."
          schema: { type: string }
        - name: label
          in: query
          x-go-type-skip-optional-pointer: false
          description: "`key=value`. With several, a stack must have all."
          schema: { type: array, items: { type: string } }
        - name: expires_before
          in: query
          x-go-type-skip-optional-pointer: false
          schema: { type: string, format: date-time }
      responses:
        "200":
          description: A page of stacks.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/StackList" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/validations:
    post:
      operationId: validateOrder
      summary: Check an order's inputs without ordering
      description: Faults in the inputs are answered as an order's would be. Quotas and the stack's name being free are not checked.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Order" }
      responses:
        "200":
          description: The inputs that the module would get.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Validation" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/previews:
    post:
      operationId: previewOrder
      summary: Plan an order without making a stack
      description: "Follow the run, and read its plan. It cannot be applied."
      parameters:
        - $ref: "#/components/parameters/OnBehalfOf"
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Order" }
      responses:
        "202": { $ref: "#/components/responses/RunAnswer" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/adoptions:
    post:
      operationId: adoptState
      summary: Make a new stack from a Terraform state file
      description: For admins. The first plan waits for approval unless it changes no resource. The body may have 64 MB.
      parameters:
        - $ref: "#/components/parameters/OnBehalfOf"
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Adoption" }
      responses:
        "202": { $ref: "#/components/responses/StackAnswer" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/stacks/{id}:
    get:
      operationId: getStack
      summary: Get a stack with its latest run
      parameters:
        - $ref: "#/components/parameters/ID"
      responses:
        "200": { $ref: "#/components/responses/StackAnswer" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
    patch:
      operationId: editStack
      summary: Protect a stack, or change when it expires
      parameters:
        - $ref: "#/components/parameters/ID"
        - $ref: "#/components/parameters/OnBehalfOf"
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/StackChange" }
      responses:
        "200": { $ref: "#/components/responses/StackAnswer" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/stacks/{id}/outputs:
    get:
      operationId: getOutputs
      summary: Get a stack's outputs
      parameters:
        - $ref: "#/components/parameters/ID"
        - name: reveal
          in: query
          x-go-type-skip-optional-pointer: false
          description: Include the values of sensitive outputs.
          schema: { type: boolean }
      responses:
        "200":
          description: The outputs of the current state.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Outputs" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/stacks/{id}/remote-state:
    get:
      operationId: getRemoteState
      summary: Get a state file with a stack's outputs alone
      description: "For `terraform_remote_state` with the `http` backend. It has no sensitive output, and needs only a viewer."
      parameters:
        - $ref: "#/components/parameters/ID"
      responses:
        "200":
          description: A state of format 4.
          content:
            application/json:
              schema: { type: object, x-go-type: json.RawMessage }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/stacks/{id}/dependencies:
    get:
      operationId: listDependencies
      summary: List the stacks that a stack depends on
      parameters:
        - $ref: "#/components/parameters/ID"
      responses:
        "200":
          description: All of them.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/RelationList" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/stacks/{id}/dependents:
    get:
      operationId: listDependents
      summary: List the live stacks that depend on a stack
      parameters:
        - $ref: "#/components/parameters/ID"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page of them.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/RelationList" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/stacks/{id}/operations:
    get:
      operationId: listOperations
      summary: List a stack's operations, with their schedules
      parameters:
        - $ref: "#/components/parameters/ID"
      responses:
        "200":
          description: The stack's operations.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/OperationList" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/stacks/{id}/schedules/{operation}:
    put:
      operationId: setSchedule
      summary: Run an operation on a schedule
      parameters:
        - $ref: "#/components/parameters/OnBehalfOf"
        - $ref: "#/components/parameters/ID"
        - { name: operation, in: path, required: true, schema: { type: string } }
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/NewSchedule" }
      responses:
        "200":
          description: The stack's operations.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/OperationList" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
    delete:
      operationId: deleteSchedule
      summary: End an operation's schedule
      parameters:
        - $ref: "#/components/parameters/OnBehalfOf"
        - $ref: "#/components/parameters/ID"
        - { name: operation, in: path, required: true, schema: { type: string } }
      responses:
        "200":
          description: The stack's operations.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/OperationList" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/stacks/{id}/state:
    get:
      operationId: getState
      summary: Download a stack's Terraform state, secrets included
      parameters:
        - $ref: "#/components/parameters/ID"
        - name: number
          in: query
          x-go-type-skip-optional-pointer: false
          description: A state version's number. By default the current one.
          schema: { type: integer, format: int32, minimum: 1 }
      responses:
        "200":
          description: The state file, byte for byte.
          content:
            application/json:
              schema: { type: object, x-go-type: json.RawMessage }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/stacks/{id}/export:
    get:
      operationId: exportStack
      summary: Download a stack as a folder that plain Terraform runs, secrets included
      parameters:
        - $ref: "#/components/parameters/ID"
      responses:
        "200":
          description: A tar.gz with the root module at its top, or at the version's subdir.
          content:
            application/gzip:
              schema: { type: string, format: binary }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/stacks/{id}/states:
    get:
      operationId: listStates
      summary: List a stack's state versions, newest first
      parameters:
        - $ref: "#/components/parameters/ID"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page of state versions.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/StateVersionList" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/stacks/{id}/rollback:
    post:
      operationId: rollBackState
      summary: Make a copy of an earlier state the current one
      description: "For admins. No resource is touched, and the run is done at once."
      parameters:
        - $ref: "#/components/parameters/ID"
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Rollback" }
      responses:
        "200": { $ref: "#/components/responses/RunAnswer" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/stacks/{id}/abandon:
    post:
      operationId: abandonStack
      summary: End a stack without destroying its resources
      description: "For admins. The run is done at once, and lists what is left behind."
      parameters:
        - $ref: "#/components/parameters/ID"
      responses:
        "200": { $ref: "#/components/responses/RunAnswer" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/stacks/{id}/resources:
    get:
      operationId: listStackResources
      summary: List the resources in a stack's state
      parameters:
        - $ref: "#/components/parameters/ID"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page of resources.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/ResourceList" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/stacks/{id}/claims:
    get:
      operationId: listClaims
      summary: List the real objects that a stack owns
      parameters:
        - $ref: "#/components/parameters/ID"
      responses:
        "200":
          description: The claims and overrides.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/ClaimList" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
    delete:
      operationId: releaseClaim
      summary: Release a claim that is in doubt
      description: "For admins, once they know that the object is gone or was never made."
      parameters:
        - $ref: "#/components/parameters/ID"
        - name: address
          in: query
          required: true
          schema: { type: string }
      responses:
        "200":
          description: The claims that are left.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/ClaimList" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/stacks/{id}/overrides:
    post:
      operationId: overrideClaim
      summary: Say that a resource is none of another stack's objects
      description: For an admin of both stacks.
      parameters:
        - $ref: "#/components/parameters/ID"
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Override" }
      responses:
        "200":
          description: The claims and overrides.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/ClaimList" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
    delete:
      operationId: withdrawOverride
      summary: Withdraw an override
      parameters:
        - $ref: "#/components/parameters/ID"
        - name: address
          in: query
          required: true
          schema: { type: string }
        - name: claimed_by
          in: query
          required: true
          schema: { type: string }
      responses:
        "200":
          description: The claims and overrides.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/ClaimList" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/stacks/{id}/runs:
    parameters:
      - $ref: "#/components/parameters/ID"
    post:
      operationId: startRun
      summary: Update, destroy, check or refresh a stack
      description: The new run supersedes one that awaits approval, unless it is a preview. A scheduled drift check gives way to it. Beside any other active run it is 409.
      parameters:
        - $ref: "#/components/parameters/OnBehalfOf"
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/NewRun" }
      responses:
        "202": { $ref: "#/components/responses/RunAnswer" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
    get:
      operationId: listRuns
      summary: List a stack's runs, newest first
      parameters:
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page of runs.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/RunList" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/handovers:
    post:
      operationId: handOverStacks
      summary: Give all of one owner's stacks to another
      parameters:
        - $ref: "#/components/parameters/OnBehalfOf"
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Handover" }
      responses:
        "200":
          description: The stacks.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Results" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/resources:
    get:
      operationId: listResources
      summary: Search the resources of all stacks
      parameters:
        - name: search
          in: query
          x-go-type-skip-optional-pointer: false
          description: "Text in the address, id or name, in any letter case."
          schema: { type: string }
        - name: type
          in: query
          x-go-type-skip-optional-pointer: false
          schema: { type: string }
        - name: workspace
          in: query
          x-go-type-skip-optional-pointer: false
          schema: { type: string }
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page of resources, by stack.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/ResourceList" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/components:
    get:
      operationId: listComponents
      summary: List which stacks have which components
      parameters:
        - name: stack_id
          in: query
          x-go-type-skip-optional-pointer: false
          description: Only the components of this stack.
          schema: { type: string }
        - name: component_id
          in: query
          x-go-type-skip-optional-pointer: false
          description: Only the users of this component.
          schema: { type: string }
        - name: workspace
          in: query
          x-go-type-skip-optional-pointer: false
          schema: { type: string }
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page of links, by stack.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/ComponentList" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/bulk-orders:
    post:
      operationId: orderInBulk
      summary: Order a stack for each new row of a CSV file or an .xlsx workbook
      description: "All rows are checked first, and then all new ones are ordered or none."
      parameters:
        - $ref: "#/components/parameters/OnBehalfOf"
        - name: workspace
          in: query
          required: true
          schema: { type: string }
        - name: item
          in: query
          required: true
          schema: { type: string }
        - name: version
          in: query
          x-go-type-skip-optional-pointer: false
          schema: { type: string }
        - name: key
          in: query
          x-go-type-skip-optional-pointer: false
          description: The heading of the column that tells rows apart. By default that of the item's last bulk order in the workspace, or else the first, unless that is in doubt.
          schema: { type: string }
        - name: sheet
          in: query
          x-go-type-skip-optional-pointer: false
          description: The workbook's sheet. By default the one that has the names of inputs.
          schema: { type: string }
        - name: ignore
          in: query
          x-go-type-skip-optional-pointer: false
          description: Headings of columns that are no inputs.
          schema: { type: array, items: { type: string } }
        - name: dry_run
          in: query
          x-go-type-skip-optional-pointer: false
          description: "Report, and order nothing."
          schema: { type: boolean }
        - name: update
          in: query
          x-go-type-skip-optional-pointer: false
          description: "Also update the stacks whose rows have changed, and try failed ones again."
          schema: { type: boolean }
      requestBody:
        required: true
        description: The file, under any content type. It may have 16 MB and 5,000 rows.
        content:
          application/octet-stream:
            schema: { type: string, format: binary }
      responses:
        "202":
          description: What became of each row.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/BulkOrder" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/bulk-orders/{id}:
    get:
      operationId: getBulkOrder
      summary: Get a bulk order's progress
      parameters:
        - $ref: "#/components/parameters/ID"
      responses:
        "200":
          description: What has become of each row.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/BulkOrder" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/rollouts:
    post:
      operationId: createRollout
      summary: Preview a version on all of an item's stacks
      description: For admins. Nothing is changed until the rollout is started.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/NewRollout" }
      responses:
        "202":
          description: The rollout.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Rollout" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
    get:
      operationId: listRollouts
      summary: List rollouts, newest first
      parameters:
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page of rollouts.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/RolloutList" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/rollouts/{id}:
    get:
      operationId: getRollout
      summary: Get a rollout with its counts
      parameters:
        - $ref: "#/components/parameters/ID"
      responses:
        "200":
          description: The rollout.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Rollout" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/rollouts/{id}/stacks:
    get:
      operationId: listRolloutStacks
      summary: List a rollout's stacks with their verdicts
      parameters:
        - $ref: "#/components/parameters/ID"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page of stacks.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/RolloutStackList" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/rollouts/{id}/start:
    post:
      operationId: startRollout
      summary: Upgrade the stacks in batches, or go on after a stop
      parameters:
        - $ref: "#/components/parameters/ID"
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/RolloutPace" }
      responses:
        "200":
          description: The rollout.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Rollout" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/rollouts/{id}/stop:
    post:
      operationId: stopRollout
      summary: Start no more runs
      parameters:
        - $ref: "#/components/parameters/ID"
      responses:
        "200":
          description: The rollout.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Rollout" }
        default: { $ref: "#/components/responses/ProblemAnswer" }

  /v1/runs:
    get:
      operationId: searchRuns
      summary: List runs across stacks, newest first
      parameters:
        - name: workspace
          in: query
          x-go-type-skip-optional-pointer: false
          schema: { type: string }
        - name: status
          in: query
          x-go-type-skip-optional-pointer: false
          schema: { $ref: "#/components/schemas/RunStatus" }
        - name: action
          in: query
          x-go-type-skip-optional-pointer: false
          schema: { $ref: "#/components/schemas/Action" }
        - name: batch_id
          in: query
          x-go-type-skip-optional-pointer: false
          description: "A rollout or a bulk order."
          schema: { type: string }
        - name: since
          in: query
          x-go-type-skip-optional-pointer: false
          schema: { type: string, format: date-time }
        - name: until
          in: query
          x-go-type-skip-optional-pointer: false
          schema: { type: string, format: date-time }
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page. A component's run is a part of its root, and is not listed.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/RunList" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/approvals:
    get:
      operationId: listWaitingPlans
      summary: List the waiting plans of a rollout or bulk order, grouped by what they do
      parameters:
        - name: batch_id
          in: query
          required: true
          schema: { type: string }
      responses:
        "200":
          description: Up to 1000 plans, those that lose something first.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/PlanGroupList" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
    post:
      operationId: approvePlans
      summary: Approve many plans, each by its digest
      parameters:
        - $ref: "#/components/parameters/OnBehalfOf"
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Approvals" }
      responses:
        "200":
          description: A plan that has changed, or that the caller may not approve, is refused, and holds up no other.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Results" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/runs/{id}:
    get:
      operationId: getRun
      summary: Get a run
      parameters:
        - $ref: "#/components/parameters/ID"
      responses:
        "200": { $ref: "#/components/responses/RunAnswer" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/runs/{id}/plan:
    get:
      operationId: getPlan
      summary: Get a run's plan, with secrets masked
      parameters:
        - $ref: "#/components/parameters/ID"
      responses:
        "200":
          description: The plan.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Plan" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/runs/{id}/log:
    get:
      operationId: getLog
      summary: Read or follow a run's log
      description: |
        Plain text by default. With `Accept: text/event-stream` the log is followed until the run
        is done: `log` events carry a LogLine, and a `run` event carries the Run whenever its
        status changes, the last time with `done`.
      parameters:
        - $ref: "#/components/parameters/ID"
        - name: Accept
          in: header
          x-go-type-skip-optional-pointer: false
          schema: { type: string }
        - name: Last-Event-ID
          in: header
          x-go-type-skip-optional-pointer: false
          description: Resume after this line.
          schema: { type: integer, format: int32, minimum: 0 }
      responses:
        "200":
          description: The log.
          content:
            text/plain:
              schema: { type: string }
            text/event-stream:
              schema: { type: string }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/runs/{id}/debug/log:
    get:
      operationId: getDebugLog
      summary: Download a run's debug log
      description: "For admins, and audited. Known secrets are masked, but a provider may log others."
      parameters:
        - $ref: "#/components/parameters/ID"
      responses:
        "200":
          description: The log.
          content:
            text/plain:
              schema: { type: string }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/runs/{id}/approve:
    post:
      operationId: approveRun
      summary: Approve the plan that has this digest
      parameters:
        - $ref: "#/components/parameters/OnBehalfOf"
        - $ref: "#/components/parameters/ID"
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Approval" }
      responses:
        "200": { $ref: "#/components/responses/RunAnswer" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/runs/{id}/reject:
    post:
      operationId: rejectRun
      summary: Reject a plan that awaits approval
      parameters:
        - $ref: "#/components/parameters/OnBehalfOf"
        - $ref: "#/components/parameters/ID"
      requestBody:
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Rejection" }
      responses:
        "200": { $ref: "#/components/responses/RunAnswer" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/runs/{id}/cancel:
    post:
      operationId: cancelRun
      summary: Cancel a run
      description: A run that no worker holds ends at once. Otherwise its engine is interrupted, and the run ends when that has stopped.
      parameters:
        - $ref: "#/components/parameters/OnBehalfOf"
        - $ref: "#/components/parameters/ID"
        - name: force
          in: query
          x-go-type-skip-optional-pointer: false
          description: Kill the engine, which may leave resources outside the state. For admins.
          schema: { type: boolean }
      responses:
        "200": { $ref: "#/components/responses/RunAnswer" }
        default: { $ref: "#/components/responses/ProblemAnswer" }

  /v1/events:
    get:
      operationId: listEvents
      summary: Follow everything that happens, in order and with no gaps
      description: Needs a role in the whole tenant. There is always a `next_cursor`. An empty page means that the reader has caught up.
      parameters:
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page of events.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/EventList" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/webhooks:
    post:
      operationId: createWebhook
      summary: Have events posted to a URL
      description: "Each is a WebhookPayload, signed to the Standard Webhooks specification."
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/NewWebhook" }
      responses:
        "201":
          description: The webhook, with its secret this once.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Webhook" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
    get:
      operationId: listWebhooks
      summary: List webhooks, by name
      responses:
        "200":
          description: The webhooks.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/WebhookList" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/webhooks/{name}:
    patch:
      operationId: updateWebhook
      summary: Change, pause or resume a webhook
      parameters:
        - { name: name, in: path, required: true, schema: { type: string } }
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/WebhookChange" }
      responses:
        "200":
          description: The webhook.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Webhook" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
    delete:
      operationId: deleteWebhook
      summary: Delete a webhook with its deliveries
      parameters:
        - { name: name, in: path, required: true, schema: { type: string } }
      responses:
        "200":
          description: The webhook that was.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Webhook" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/webhooks/{name}/rotate:
    post:
      operationId: rotateWebhookSecret
      summary: Give a webhook a new secret
      parameters:
        - { name: name, in: path, required: true, schema: { type: string } }
        - name: grace
          in: query
          x-go-type-skip-optional-pointer: false
          description: How long the old secret signs too. A day by default.
          schema: { $ref: "#/components/schemas/Duration" }
      responses:
        "200":
          description: The webhook, with its secret this once.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Webhook" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/webhooks/{name}/test:
    post:
      operationId: testWebhook
      summary: Post the event webhook.test once, now
      parameters:
        - { name: name, in: path, required: true, schema: { type: string } }
      responses:
        "200":
          description: How that went.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Delivery" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/deliveries:
    get:
      operationId: listDeliveries
      summary: List deliveries to webhooks and to ServiceNow, newest first
      parameters:
        - name: receiver
          in: query
          x-go-type-skip-optional-pointer: false
          description: "A webhook's name, or `servicenow`."
          schema: { type: string }
        - name: status
          in: query
          x-go-type-skip-optional-pointer: false
          schema: { $ref: "#/components/schemas/DeliveryStatus" }
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page of deliveries.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/DeliveryList" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/deliveries/{id}/redeliver:
    post:
      operationId: redeliver
      summary: Have a delivery tried again, with the same id
      parameters:
        - $ref: "#/components/parameters/ID"
      responses:
        "200":
          description: The delivery.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Delivery" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/backstage/entities:
    get:
      operationId: listBackstageEntities
      summary: List the live stacks as entities of Backstage's catalog
      parameters:
        - name: workspace
          in: query
          x-go-type-skip-optional-pointer: false
          schema: { type: string }
      responses:
        "200":
          description: A YAML document for each.
          content:
            application/yaml:
              schema: { type: string, format: binary }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/catalog/{item}/versions/{version}/backstage:
    get:
      operationId: getBackstageTemplate
      summary: Get a version as a Backstage software template
      parameters:
        - { name: item, in: path, required: true, schema: { type: string } }
        - { name: version, in: path, required: true, schema: { type: string } }
        - name: workspace
          in: query
          x-go-type-skip-optional-pointer: false
          description: "Where it orders. By default its form asks."
          schema: { type: string }
      responses:
        "200":
          description: The template.
          content:
            application/yaml:
              schema: { type: string, format: binary }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/servicenow:
    put:
      operationId: connectServiceNow
      summary: Set the instance that tickets' progress is written to
      description: "The credentials are tried first. If they are left out for the same URL, they stay as they are."
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/ServiceNowInstance" }
      responses:
        "200":
          description: The instance, without its secrets.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/ServiceNowInstance" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
    get:
      operationId: getServiceNow
      summary: Get the instance
      responses:
        "200":
          description: The instance, without its secrets.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/ServiceNowInstance" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
    delete:
      operationId: disconnectServiceNow
      summary: Forget the instance
      responses:
        "200":
          description: The instance that was.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/ServiceNowInstance" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/servicenow/install:
    post:
      operationId: installServiceNowScripts
      summary: Put Stackyard's scripts and properties on the instance
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/ServiceNowInstallation" }
      responses:
        "200":
          description: The records that were written.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/ServiceNowRecords" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/servicenow/check:
    post:
      operationId: checkServiceNow
      summary: Test the instance step by step
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/ServiceNowCheck" }
      responses:
        "200":
          description: Each step, with the remedy for one that has failed.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/ServiceNowStepList" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/servicenow/offers:
    get:
      operationId: listServiceNowForms
      summary: List the offered catalog items, and say which are behind
      responses:
        "200":
          description: By name.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/ServiceNowFormList" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
    post:
      operationId: offerInServiceNow
      summary: Create or update a catalog item on the instance, from an item's schema
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/ServiceNowOffer" }
      responses:
        "200":
          description: The catalog item.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/ServiceNowCatalogItem" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/servicenow/tickets:
    post:
      operationId: submitTicket
      summary: Order, update, extend or destroy a stack for a request item
      description: "The same sys_id again makes nothing new, even with other values."
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/NewTicket" }
      responses:
        "202":
          description: The ticket as it now stands.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Ticket" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/servicenow/tickets/{id}:
    get:
      operationId: getTicket
      summary: Get a ticket by its sys_id
      parameters:
        - $ref: "#/components/parameters/ID"
      responses:
        "200":
          description: The ticket as it now stands.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Ticket" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/servicenow/tickets/{id}/decision:
    post:
      operationId: decideTicket
      summary: Approve or reject a ticket's plan, in a person's name
      parameters:
        - $ref: "#/components/parameters/ID"
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/TicketDecision" }
      responses:
        "200":
          description: The ticket as it now stands.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Ticket" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/workers:
    get:
      operationId: listWorkers
      summary: List the live workers
      description: For admins and the operator. An admin sees the pools that the tenant may use.
      parameters:
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page of workers.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/WorkerList" }
        default: { $ref: "#/components/responses/ProblemAnswer" }

  /v1/pools:
    get:
      operationId: listPools
      summary: List the pools that are bound to tenants
      description: Needs the operator token.
      parameters:
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page of pools.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/PoolList" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/pools/{pool}:
    put:
      operationId: bindPool
      summary: Say which tenants a pool works for
      description: Needs the operator token. With no tenants, the pool works for all.
      parameters:
        - { name: pool, in: path, required: true, schema: { type: string } }
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/PoolChange" }
      responses:
        "200":
          description: The pool.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Pool" }
        default: { $ref: "#/components/responses/ProblemAnswer" }

  /v1/tokens:
    post:
      operationId: createToken
      summary: Create a token with its roles
      description: The answer has the secret, this once.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/NewToken" }
      responses:
        "201":
          description: The token.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Token" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
    get:
      operationId: listTokens
      summary: List tokens, oldest first
      parameters:
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page of tokens.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/TokenList" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/tokens/{name}:
    delete:
      operationId: revokeToken
      summary: Revoke a token, and with it its grants
      parameters:
        - { name: name, in: path, required: true, schema: { type: string } }
      responses:
        "200":
          description: The token.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Token" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/tokens/{name}/rotate:
    post:
      operationId: rotateToken
      summary: Give a token a new secret
      parameters:
        - { name: name, in: path, required: true, schema: { type: string } }
        - name: overlap
          in: query
          x-go-type-skip-optional-pointer: false
          description: "How long the old secret works too. By default `1d`."
          schema: { type: string }
      responses:
        "200":
          description: With its new secret.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Token" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/me:
    get:
      operationId: getCaller
      summary: Say who the caller is, and what they may do
      responses:
        "200":
          description: The caller.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Caller" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/contacts:
    get:
      operationId: listContacts
      summary: List where mail goes
      parameters:
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/ContactList" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/contacts/{subject}:
    put:
      operationId: setContact
      summary: Give a user, a group or a token a mail address
      parameters:
        - { name: subject, in: path, required: true, schema: { type: string } }
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/ContactChange" }
      responses:
        "200":
          description: The contact.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Contact" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
    delete:
      operationId: deleteContact
      summary: Forget a subject's mail address
      parameters:
        - { name: subject, in: path, required: true, schema: { type: string } }
      responses:
        "200":
          description: The contact that was.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Contact" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/grants:
    post:
      operationId: createGrant
      summary: Give a role to a user, group or token
      description: A workspace's admin can grant within that workspace.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/NewGrant" }
      responses:
        "201":
          description: The grant.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Grant" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
    get:
      operationId: listGrants
      summary: List grants, oldest first
      parameters:
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page of grants.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/GrantList" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/grants/{id}:
    delete:
      operationId: deleteGrant
      summary: Take a role away
      parameters:
        - $ref: "#/components/parameters/ID"
      responses:
        "200":
          description: The grant that was.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Grant" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/sign-in-links:
    post:
      operationId: createSignInLink
      summary: Get a link that signs the caller in to the portal
      description: "It works once, within 15 minutes."
      responses:
        "201":
          description: The link.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/SignInLink" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/logins:
    post:
      operationId: startLogin
      summary: Begin to sign a person in, for a program that has no browser
      description: >-
        The person opens `url`, signs in to the portal and confirms `code`. From then on, `token` works for 12 hours, as that person.
        Until then, and for at most 15 minutes, a request with it is answered with 401 and the code `login_pending`.
      security: []
      responses:
        "201":
          description: The login.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Login" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/oidc:
    put:
      operationId: setIdentityProvider
      summary: Accept an OIDC provider's tokens
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/IdentityProvider" }
      responses:
        "200":
          description: The provider.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/IdentityProvider" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
    get:
      operationId: getIdentityProvider
      summary: Get the tenant's OIDC provider
      responses:
        "200":
          description: The provider.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/IdentityProvider" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
    delete:
      operationId: deleteIdentityProvider
      summary: Stop accepting OIDC tokens
      responses:
        "200":
          description: The provider that was.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/IdentityProvider" }
        default: { $ref: "#/components/responses/ProblemAnswer" }
  /v1/audit:
    get:
      operationId: listAudit
      summary: Read who did what, newest first
      parameters:
        - name: actor
          in: query
          x-go-type-skip-optional-pointer: false
          schema: { type: string }
        - name: on_behalf_of
          in: query
          x-go-type-skip-optional-pointer: false
          schema: { type: string }
        - name: action
          in: query
          x-go-type-skip-optional-pointer: false
          schema: { type: string }
        - name: object
          in: query
          x-go-type-skip-optional-pointer: false
          schema: { type: string }
        - name: since
          in: query
          x-go-type-skip-optional-pointer: false
          schema: { type: string, format: date-time }
        - name: until
          in: query
          x-go-type-skip-optional-pointer: false
          schema: { type: string, format: date-time }
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
        - name: workspace
          in: query
          x-go-type-skip-optional-pointer: false
          schema: { type: string }
      responses:
        "200":
          description: A page of entries.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/AuditList" }
        default: { $ref: "#/components/responses/ProblemAnswer" }

components:
  securitySchemes:
    bearer:
      type: http
      scheme: bearer
      description: A Stackyard token; or an OIDC token, with the tenant's name in the header Stackyard-Tenant.
    basic:
      type: http
      scheme: basic
      description: Any user name, with the token as the password.

  parameters:
    ID: { name: id, in: path, required: true, schema: { type: string } }
    ItemName: { name: item, in: path, required: true, schema: { type: string } }
    Limit:
      name: limit
      in: query
      x-go-type-skip-optional-pointer: false
      description: The page size, 100 by default.
      schema: { type: integer, format: int32, minimum: 1, maximum: 1000 }
    Cursor:
      name: cursor
      in: query
      x-go-type-skip-optional-pointer: false
      description: The `next_cursor` of the page before.
      schema: { type: string }
    PolicyWorkspace:
      name: workspace
      in: query
      x-go-type-skip-optional-pointer: false
      description: By default the whole tenant.
      schema: { type: string, minLength: 1 }
    OnBehalfOf:
      name: On-Behalf-Of
      in: header
      x-go-type-skip-optional-pointer: false
      description: The user whom an integration acts for. It is recorded, and gives no permission. Only for tokens with `acts_on_behalf`.
      schema: { type: string }
    IdempotencyKey:
      name: Idempotency-Key
      in: header
      x-go-type-skip-optional-pointer: false
      description: The same key and body return the same object. The same key with another body is 409.
      schema: { type: string, maxLength: 255 }

  responses:
    ProblemAnswer:
      description: What went wrong, and what to do next.
      content:
        application/problem+json:
          schema: { $ref: "#/components/schemas/Problem" }
    HealthAnswer:
      description: All is well.
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Health" }
    VersionAnswer:
      description: The version.
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Version" }
    SourceAnswer:
      description: The source.
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Source" }
    IssuerAnswer:
      description: The issuer.
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Issuer" }
    WorkspaceAnswer:
      description: The workspace.
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Workspace" }
    StackAnswer:
      description: The stack.
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Stack" }
    RunAnswer:
      description: The run.
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Run" }

  schemas:
    Problem:
      type: object
      required: [title, status, code, detail]
      properties:
        title: { type: string }
        status: { type: integer }
        code: { type: string, description: "Stable, for programs. The codes are listed in docs/reference/api.md." }
        detail: { type: string }
        errors:
          type: array
          items: { $ref: "#/components/schemas/FieldError" }
    FieldError:
      type: object
      required: [path, message]
      properties:
        path: { type: string, example: "inputs.networks[0].new_bits" }
        message: { type: string }
    Health:
      type: object
      required: [status]
      properties:
        status: { type: string }

    JSON:
      description: Any JSON value, kept as it was written.
      nullable: true
      x-go-type: json.RawMessage
      x-go-type-skip-optional-pointer: true
      x-omitempty: true
    Inputs:
      type: object
      description: Values by input name. Absent, `null` and `""` are three different things.
      additionalProperties: { $ref: "#/components/schemas/JSON" }
      x-go-type: map[string]json.RawMessage
    InputFormat:
      type: string
      enum: [json, form]
      description: "With `form`, strings are converted by each input's type, and a blank means not given."
    Value:
      type: object
      description: In answers, a sensitive value is left out unless it was revealed.
      additionalProperties: false
      properties:
        value: { $ref: "#/components/schemas/JSON" }
        sensitive: { type: boolean, x-omitempty: false }
        enforced: { type: boolean, description: "Of a workspace's or set's variable: it beats an order's input." }
        file: { type: boolean, description: "Of an environment value: the run gets a private file with the value, and the variable holds its path." }
        vault: { type: string, description: "`MOUNT/data/PATH#KEY`, in place of `value`. Each phase of a run reads it with its own identity." }
    Values:
      type: object
      additionalProperties: { $ref: "#/components/schemas/Value" }
    Ceiling:
      type: integer
      format: int32
      minimum: 0
      x-go-type-skip-optional-pointer: false
      description: How many runs may plan or apply at once, or how many stacks may be live. 0 is no limit.
    Duration:
      type: string
      description: A length of time, such as `90m`, `36h`, `30d` or `1w2d`; or `never`.
    Labels:
      type: object
      description: "Up to 40. A key has up to 63 letters, digits and `_.:/-`, and a value up to 255 characters."
      additionalProperties: { type: string }

    NewTenant:
      type: object
      required: [name]
      additionalProperties: false
      properties:
        name: { type: string }
    CreatedTenant:
      type: object
      required: [name, token]
      properties:
        name: { type: string }
        token: { type: string }
    TenantChange:
      type: object
      additionalProperties: false
      properties:
        max_concurrent_runs: { $ref: "#/components/schemas/Ceiling" }
        max_stacks: { $ref: "#/components/schemas/Ceiling" }
        max_stacks_per_requester: { $ref: "#/components/schemas/Ceiling" }
    Tenant:
      type: object
      required: [name, max_concurrent_runs, max_stacks, max_stacks_per_requester]
      properties:
        name: { type: string }
        max_concurrent_runs: { $ref: "#/components/schemas/Ceiling" }
        max_stacks: { $ref: "#/components/schemas/Ceiling" }
        max_stacks_per_requester: { $ref: "#/components/schemas/Ceiling" }
    TenantList:
      type: object
      required: [items]
      properties:
        items:
          type: array
          items: { $ref: "#/components/schemas/Tenant" }
        next_cursor: { type: string }

    Engine:
      type: string
      enum: [terraform, tofu]
    Item:
      type: object
      required: [name, created_at]
      properties:
        name: { type: string }
        title: { type: string }
        category: { type: string }
        readme: { type: string, description: Markdown. Not in lists. }
        latest_version: { type: string, description: What an order without a version gets. }
        workspaces:
          type: array
          description: If it is limited to named workspaces, those that the caller can see. Not in lists.
          items: { type: string }
        versions:
          type: array
          description: Newest first, without their schemas. Not in lists.
          items: { $ref: "#/components/schemas/Version" }
        created_at: { type: string, format: date-time }
        default_lifetime: { $ref: "#/components/schemas/Duration" }
        max_lifetime: { $ref: "#/components/schemas/Duration" }
        discover_interval: { $ref: "#/components/schemas/Duration" }
        discover_error: { type: string, description: "What the last search for new versions has met, after a push or on the schedule." }
    ItemChange:
      type: object
      additionalProperties: false
      properties:
        workspaces:
          type: array
          x-go-type-skip-optional-pointer: false
          items: { type: string }
        default_lifetime: { $ref: "#/components/schemas/Duration" }
        max_lifetime: { $ref: "#/components/schemas/Duration" }
        discover_interval: { $ref: "#/components/schemas/Duration" }
    ItemList:
      type: object
      required: [items]
      properties:
        items:
          type: array
          items: { $ref: "#/components/schemas/Item" }
        next_cursor: { type: string }
    VersionStatus:
      type: string
      enum: [preparing, ready, failed]
    Version:
      type: object
      required: [item, version, status, availability, digest, created_at]
      properties:
        item: { type: string }
        version: { type: string }
        status: { $ref: "#/components/schemas/VersionStatus" }
        availability: { $ref: "#/components/schemas/Availability" }
        notice: { type: string }
        error: { type: string, description: Why the version failed. }
        engine: { $ref: "#/components/schemas/Engine" }
        subdir: { type: string }
        git_url: { type: string }
        git_commit: { type: string }
        required_versions:
          type: array
          description: What the module and its children ask of the engine's version.
          items: { type: string }
        digest: { type: string, description: Of the published files. }
        warnings:
          type: array
          description: What publishing has left out, or has chosen.
          items: { type: string }
        schema:
          type: object
          description: JSON Schema of the inputs.
          x-go-type: json.RawMessage
        outputs:
          type: array
          items: { $ref: "#/components/schemas/DeclaredOutput" }
        created_at: { type: string, format: date-time }
        dependencies:
          type: array
          items: { $ref: "#/components/schemas/DeclaredDependency" }
        operations:
          type: array
          items: { $ref: "#/components/schemas/Operation" }
    GitPublication:
      type: object
      description: One of the two.
      additionalProperties: false
      properties:
        git: { $ref: "#/components/schemas/GitSource" }
        registry: { $ref: "#/components/schemas/RegistrySource" }
    RegistrySource:
      type: object
      required: [address]
      additionalProperties: false
      x-omitzero: true
      properties:
        address: { type: string, description: "`[HOST/]NAMESPACE/NAME/SYSTEM`, perhaps with `//FOLDER`." }
        version: { type: string, description: "A version or a constraint. By default the one of the item's version's name, or else the latest." }
    SourceChange:
      type: object
      required: [url_prefix]
      additionalProperties: false
      properties:
        url_prefix: { type: string, description: "`https://HOST/…`, `ssh://HOST/…` or `user@host:…`. It matches whole parts of a path." }
        username: { type: string }
        password: { type: string }
        token: { type: string, description: "A registry gets it as a bearer token, and git as the password." }
        ssh_key: { type: string, description: "A private key, as PEM, with no passphrase." }
        host_key: { type: string, description: "The SSH server's public keys, as ssh-keyscan prints them." }
        ca_certificate: { type: string, description: "As PEM, to trust under this prefix alone." }
        hook_secret: { type: string, description: At least 16 characters. It opens the source's push hook. }
    Source:
      type: object
      required: [name, url_prefix, has, updated_at]
      properties:
        name: { type: string }
        url_prefix: { type: string }
        username: { type: string }
        has:
          type: array
          description: The names of the fields that are set and are never shown.
          items: { type: string }
        hook_url: { type: string }
        updated_at: { type: string, format: date-time }
    SourceList:
      type: object
      required: [items]
      properties:
        items:
          type: array
          items: { $ref: "#/components/schemas/Source" }
    GitSource:
      type: object
      x-omitzero: true
      required: [url]
      additionalProperties: false
      properties:
        url: { type: string, description: "`https://…`, `ssh://…` or `user@host:path`; or a module's source, such as `git::URL//dir?ref=TAG`." }
        tag_prefix: { type: string, description: "What comes before the version in the item's tags, such as `modules/app/`. By default that of `ref`." }
        ref: { type: string, description: "A tag, a branch or a full commit id. By default the default branch." }
        subdir: { type: string }
        credentials: { $ref: "#/components/schemas/GitCredentials" }
    GitCredentials:
      type: object
      description: Kept encrypted with the item, and used again for the same URL.
      additionalProperties: false
      x-omitzero: true
      properties:
        username: { type: string }
        password: { type: string, description: Or an access token. }
        ssh_key: { type: string, description: "A private key, as PEM, with no passphrase." }
        host_key: { type: string, description: "The SSH server's public keys, as ssh-keyscan prints them." }
    Discovery:
      type: object
      required: [tag]
      properties:
        tag: { type: string }
        version: { type: string, description: The version that is being prepared. }
        error: { type: string, description: Why the tag was refused. }
    DiscoveryList:
      type: object
      required: [items]
      properties:
        items:
          type: array
          items: { $ref: "#/components/schemas/Discovery" }
    Availability:
      type: string
      enum: [available, deprecated, retired]
    VersionChange:
      type: object
      required: [availability]
      additionalProperties: false
      properties:
        availability: { $ref: "#/components/schemas/Availability" }
        notice: { type: string, description: What requesters are told. }
    InputDifference:
      type: object
      required: [name, change, breaking]
      properties:
        name: { type: string }
        change: { type: string, description: "`added`, `removed` or `changed`." }
        breaking: { type: boolean, description: Inputs that were right before may now be refused. }
        aspects:
          type: array
          description: Of `name`, `type`, `required`, `default`, `sensitive`, `options`, `fixed` and `validation`, those that changed.
          items: { type: string }
    InputDifferenceList:
      type: object
      required: [items]
      properties:
        items:
          type: array
          items: { $ref: "#/components/schemas/InputDifference" }
    DeclaredOutput:
      type: object
      required: [name, sensitive]
      properties:
        name: { type: string }
        description: { type: string }
        sensitive: { type: boolean }
        for_dependents: { type: boolean, description: "Though sensitive, stacks in other workspaces may read it." }
        for_owner: { type: boolean, description: "The stack's owner may reveal it." }

    ApprovalRule:
      type: string
      enum: [destructive, always, never]
      description: Which plans wait. `destructive` holds an update that would delete, replace or forget.
    CredentialKind:
      type: string
      enum: [aws, azure, google, kubernetes, vault, generic]
    DynamicCredential:
      type: object
      description: Who a run is to one system. Each `plan_` field is for plans, previews and drift checks, and is by default the other.
      required: [kind]
      additionalProperties: false
      properties:
        kind: { $ref: "#/components/schemas/CredentialKind" }
        audience: { type: string, description: By default the kind's usual one. }
        role: { type: string, description: "For `aws`, a role's ARN. For `vault`, a role of the JWT method." }
        plan_role: { type: string }
        client_id: { type: string, description: "For `azure`." }
        plan_client_id: { type: string }
        tenant_id: { type: string, description: "For `azure`." }
        provider: { type: string, description: "For `google`: `projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/NAME`." }
        service_account: { type: string, description: "For `google`. Without one, the token's own principal acts." }
        plan_service_account: { type: string }
        address: { type: string, description: "For `vault`, like the next three." }
        mount: { type: string, description: "Of the JWT method, `jwt` by default." }
        namespace: { type: string }
        ca_certificate: { type: string, description: As PEM. }
        env: { type: string, description: "For `generic`: the variable that holds the path of the token's file." }
    DynamicCredentials:
      type: object
      description: By name. In a change, each replaces all of the one that has its name.
      additionalProperties: { $ref: "#/components/schemas/DynamicCredential" }
    WorkspaceTrust:
      type: object
      required: [issuer, workspace_id, items]
      properties:
        issuer: { type: string }
        workspace_id: { type: string }
        items:
          type: array
          items: { $ref: "#/components/schemas/Trust" }
        warnings:
          type: array
          items: { type: string }
    Trust:
      type: object
      required: [name, kind, audience, terraform]
      properties:
        name: { type: string }
        kind: { $ref: "#/components/schemas/CredentialKind" }
        audience: { type: string }
        terraform: { type: string }
    Issuer:
      type: object
      required: [url, keys]
      properties:
        url: { type: string, description: "Beneath it is `/.well-known/openid-configuration`, which is open to all." }
        keys:
          type: array
          items: { $ref: "#/components/schemas/SigningKey" }
    SigningKey:
      type: object
      required: [id, stage, created_at]
      properties:
        id: { type: string, description: "A token's `kid`." }
        stage: { type: string, description: "`next`, `current` or `retired`." }
        created_at: { type: string, format: date-time }
    IssuerConfiguration:
      type: object
      required: [issuer, jwks_uri, response_types_supported, subject_types_supported, id_token_signing_alg_values_supported, scopes_supported, claims_supported]
      properties:
        issuer: { type: string }
        jwks_uri: { type: string }
        response_types_supported: { type: array, items: { type: string } }
        subject_types_supported: { type: array, items: { type: string } }
        id_token_signing_alg_values_supported: { type: array, items: { type: string } }
        scopes_supported: { type: array, items: { type: string } }
        claims_supported: { type: array, items: { type: string } }
    KeySet:
      type: object
      required: [keys]
      properties:
        keys:
          type: array
          items: { type: object, x-go-type: json.RawMessage }
    VariableSetChange:
      type: object
      additionalProperties: false
      properties:
        variables: { $ref: "#/components/schemas/Values" }
        env: { $ref: "#/components/schemas/Values" }
        dynamic_credentials: { $ref: "#/components/schemas/DynamicCredentials" }
        unset_variables:
          type: array
          items: { type: string }
        unset_env:
          type: array
          items: { type: string }
        unset_dynamic_credentials:
          type: array
          items: { type: string }
    VariableSet:
      type: object
      required: [name, variables, env]
      properties:
        name: { type: string }
        variables: { $ref: "#/components/schemas/Values" }
        env: { $ref: "#/components/schemas/Values" }
        dynamic_credentials: { $ref: "#/components/schemas/DynamicCredentials" }
    VariableSetList:
      type: object
      required: [items]
      properties:
        items:
          type: array
          items: { $ref: "#/components/schemas/VariableSet" }
        next_cursor: { type: string }
    SetNames:
      type: array
      description: Variable sets, weakest first. The workspace's own settings beat them, unless a set's variable is enforced.
      x-go-type-skip-optional-pointer: false
      items: { type: string }
    NewWorkspace:
      type: object
      required: [name]
      additionalProperties: false
      properties:
        name: { type: string }
        approval: { $ref: "#/components/schemas/ApprovalRule" }
        pool: { type: string, description: "The worker pool that does its runs, `default` by default." }
        max_concurrent_runs: { $ref: "#/components/schemas/Ceiling" }
        max_stacks: { $ref: "#/components/schemas/Ceiling" }
        max_stacks_per_requester: { $ref: "#/components/schemas/Ceiling" }
        variable_sets: { $ref: "#/components/schemas/SetNames" }
        variables: { $ref: "#/components/schemas/Values" }
        env: { $ref: "#/components/schemas/Values" }
        dynamic_credentials: { $ref: "#/components/schemas/DynamicCredentials" }
        approval_timeout: { $ref: "#/components/schemas/Duration" }
        separate_approver: { type: boolean, x-go-type-skip-optional-pointer: false, description: Whoever requested a run may not approve it. }
        frozen: { type: boolean, x-go-type-skip-optional-pointer: false, description: "Nothing is ordered, changed or destroyed." }
        drift_interval: { $ref: "#/components/schemas/Duration" }
        default_lifetime: { $ref: "#/components/schemas/Duration" }
        max_lifetime: { $ref: "#/components/schemas/Duration" }
        claim_scope: { type: string, x-go-type-skip-optional-pointer: false, description: Workspaces with the same scope share their claims. Empty for one of its own. }
        order_env:
          type: array
          description: "The environment variables that an order may set, as inputs named `tf_env_NAME`."
          x-go-type-skip-optional-pointer: false
          items: { type: string }
        approvals_required: { type: integer, format: int32, minimum: 1, maximum: 10, x-go-type-skip-optional-pointer: false, description: How many different people must approve a plan that waits. }
        labels: { $ref: "#/components/schemas/Labels" }
        required_labels:
          type: array
          x-go-type-skip-optional-pointer: false
          description: "The keys that each order must give."
          items: { type: string }
        item_versions:
          type: object
          description: "By item, the only version that stacks here are ordered at or upgraded to."
          additionalProperties: { type: string }
    WorkspaceChange:
      type: object
      additionalProperties: false
      properties:
        approval: { $ref: "#/components/schemas/ApprovalRule" }
        pool: { type: string }
        max_concurrent_runs: { $ref: "#/components/schemas/Ceiling" }
        max_stacks: { $ref: "#/components/schemas/Ceiling" }
        max_stacks_per_requester: { $ref: "#/components/schemas/Ceiling" }
        variable_sets: { $ref: "#/components/schemas/SetNames" }
        variables: { $ref: "#/components/schemas/Values" }
        env: { $ref: "#/components/schemas/Values" }
        dynamic_credentials: { $ref: "#/components/schemas/DynamicCredentials" }
        unset_variables:
          type: array
          items: { type: string }
        unset_env:
          type: array
          items: { type: string }
        unset_dynamic_credentials:
          type: array
          items: { type: string }
        approval_timeout: { $ref: "#/components/schemas/Duration" }
        separate_approver: { type: boolean, x-go-type-skip-optional-pointer: false, description: Whoever requested a run may not approve it. }
        frozen: { type: boolean, x-go-type-skip-optional-pointer: false, description: "Nothing is ordered, changed or destroyed." }
        drift_interval: { $ref: "#/components/schemas/Duration" }
        default_lifetime: { $ref: "#/components/schemas/Duration" }
        max_lifetime: { $ref: "#/components/schemas/Duration" }
        claim_scope: { type: string, x-go-type-skip-optional-pointer: false, description: Workspaces with the same scope share their claims. Empty for one of its own. }
        order_env:
          type: array
          description: "The environment variables that an order may set, as inputs named `tf_env_NAME`."
          x-go-type-skip-optional-pointer: false
          items: { type: string }
        approvals_required: { type: integer, format: int32, minimum: 1, maximum: 10, x-go-type-skip-optional-pointer: false, description: How many different people must approve a plan that waits. }
        labels: { $ref: "#/components/schemas/Labels" }
        required_labels:
          type: array
          x-go-type-skip-optional-pointer: false
          description: "The keys that each order must give."
          items: { type: string }
        item_versions:
          type: object
          description: "By item, the only version that stacks here are ordered at or upgraded to."
          additionalProperties: { type: string }
        unset_labels:
          type: array
          items: { type: string }
        unset_item_versions:
          type: array
          items: { type: string }
    Workspace:
      type: object
      required: [name, approval, pool, max_concurrent_runs, max_stacks, max_stacks_per_requester, variable_sets, variables, env, created_at, approval_timeout, separate_approver, frozen, drift_interval, default_lifetime, max_lifetime, claim_scope, order_env]
      properties:
        id: { type: string, description: "The claim `workspace_id` of its runs' tokens. A later workspace of the same name has another." }
        warnings:
          type: array
          items: { type: string }
        name: { type: string }
        approval: { $ref: "#/components/schemas/ApprovalRule" }
        pool: { type: string }
        max_concurrent_runs: { $ref: "#/components/schemas/Ceiling" }
        max_stacks: { $ref: "#/components/schemas/Ceiling" }
        max_stacks_per_requester: { $ref: "#/components/schemas/Ceiling" }
        variable_sets: { $ref: "#/components/schemas/SetNames" }
        variables: { $ref: "#/components/schemas/Values" }
        env: { $ref: "#/components/schemas/Values" }
        dynamic_credentials: { $ref: "#/components/schemas/DynamicCredentials" }
        created_at: { type: string, format: date-time }
        approval_timeout: { $ref: "#/components/schemas/Duration" }
        separate_approver: { type: boolean }
        frozen: { type: boolean }
        drift_interval: { $ref: "#/components/schemas/Duration" }
        default_lifetime: { $ref: "#/components/schemas/Duration" }
        max_lifetime: { $ref: "#/components/schemas/Duration" }
        claim_scope: { type: string }
        order_env:
          type: array
          items: { type: string }
        approvals_required: { type: integer, format: int32 }
        labels: { $ref: "#/components/schemas/Labels" }
        required_labels:
          type: array
          items: { type: string }
        item_versions:
          type: object
          description: "By item."
          additionalProperties: { type: string }
        revision: { type: integer, format: int64, description: "Rises with each change. In quotes, it is the answer's `ETag`." }
    WorkspaceList:
      type: object
      required: [items]
      properties:
        items:
          type: array
          items: { $ref: "#/components/schemas/Workspace" }
        next_cursor: { type: string }
    PolicyChange:
      type: object
      required: [files]
      additionalProperties: false
      properties:
        files:
          type: object
          description: "Rego source, by file name."
          additionalProperties: { type: string }
    Policy:
      type: object
      required: [name, files, digest, updated_at]
      properties:
        name: { type: string }
        workspace: { type: string, description: Absent for a policy of the whole tenant. }
        files:
          type: object
          additionalProperties: { type: string }
        digest: { type: string }
        updated_at: { type: string, format: date-time }
    PolicyList:
      type: object
      required: [items]
      properties:
        items:
          type: array
          items: { $ref: "#/components/schemas/Policy" }
    PolicyTrial:
      type: object
      required: [files]
      additionalProperties: false
      properties:
        files:
          type: object
          description: "Rego, by file name."
          additionalProperties: { type: string }
        workspace: { type: string, description: "Whose plans. By default those of the whole tenant." }
        plans: { type: integer, format: int32, minimum: 1, maximum: 100, description: By default 20. }
    TriedPlan:
      type: object
      required: [run, rulings]
      properties:
        run: { $ref: "#/components/schemas/Run" }
        rulings:
          type: array
          items: { $ref: "#/components/schemas/Ruling" }
    TriedPlanList:
      type: object
      required: [items]
      properties:
        items:
          type: array
          items: { $ref: "#/components/schemas/TriedPlan" }

    Order:
      type: object
      required: [workspace, item]
      additionalProperties: false
      properties:
        workspace: { type: string }
        item: { type: string }
        version: { type: string, description: By default the item's latest. }
        name: { type: string, description: Unique among the workspace's live stacks. Made up by default. }
        inputs: { $ref: "#/components/schemas/Inputs" }
        external_ref: { type: string, description: "The order's name elsewhere, such as a ticket number." }
        terraform_workspace: { type: string, description: What the module sees as `terraform.workspace`. By default unique to the stack. }
        lifetime: { $ref: "#/components/schemas/Duration" }
        imports:
          type: array
          items: { $ref: "#/components/schemas/Import" }
        input_format: { $ref: "#/components/schemas/InputFormat" }
        shared: { type: boolean, description: For admins. The stack becomes the retained shared component for its item and inputs. }
        dependencies: { $ref: "#/components/schemas/Dependencies" }
        debug: { type: boolean, description: "For admins. Keep the engine's debug log." }
        labels: { $ref: "#/components/schemas/Labels" }
        owner: { type: string, description: "`user:NAME`, `group:NAME` or `token:NAME`. By default whoever orders." }
        inputs_from: { type: string, description: "The id of an earlier run of the same item, whose inputs lie beneath `inputs`." }
    Import:
      type: object
      description: "An object that exists, to be brought under a resource of the module."
      required: [address, id]
      additionalProperties: false
      properties:
        address: { type: string }
        id: { type: string, description: "The object's id, as its provider takes it for importing." }
    Adoption:
      type: object
      required: [order, state]
      additionalProperties: false
      properties:
        order: { $ref: "#/components/schemas/Order" }
        state: { type: object, x-go-type: json.RawMessage, description: "The state file, as `terraform state pull` prints it." }
        preview: { type: boolean, description: "Only plan, and keep nothing of the state." }
    Validation:
      type: object
      required: [version, inputs]
      properties:
        version: { type: string }
        inputs:
          type: object
          additionalProperties: { $ref: "#/components/schemas/EffectiveInput" }
    InputSource:
      type: string
      enum: [manifest, workspace, order, module]
    EffectiveInput:
      type: object
      required: [sensitive, source]
      properties:
        value: { $ref: "#/components/schemas/JSON" }
        sensitive: { type: boolean }
        source: { $ref: "#/components/schemas/InputSource" }
    StackStatus:
      type: string
      enum: [provisioning, ready, updating, destroying, failed, interrupted, destroyed]
    Stack:
      type: object
      required: [id, name, workspace, item, version, inputs, external_ref, owner, status, run, terraform_workspace, url, created_at, protected, drift]
      properties:
        id: { type: string }
        name: { type: string }
        workspace: { type: string }
        item: { type: string }
        version: { type: string }
        inputs: { $ref: "#/components/schemas/Inputs" }
        external_ref: { type: string }
        owner: { type: string, description: "The person that it was ordered for, or else who ordered it." }
        status: { $ref: "#/components/schemas/StackStatus" }
        run: { $ref: "#/components/schemas/Run" }
        terraform_workspace: { type: string }
        url: { type: string, description: Its page in the portal. }
        created_at: { type: string, format: date-time }
        protected: { type: boolean }
        protected_by: { type: string }
        drift: { $ref: "#/components/schemas/Drift" }
        expires_at: { type: string, format: date-time, x-go-type-skip-optional-pointer: false }
        expiry_held: { type: string, description: "Why it is past its time, and not being destroyed." }
        parent_id: { type: string, description: Of a component that is one stack's alone. }
        shared: { type: boolean, description: It is a shared component. }
        retained: { type: boolean, description: "As a component, it outlives its last user." }
        outputs_stale: { type: boolean, description: "Its last apply did not succeed, so its outputs are those from before that apply." }
        dependencies: { $ref: "#/components/schemas/Dependencies" }
        visible_to:
          type: array
          description: The other workspaces whose stacks may depend on it.
          items: { type: string }
        outdated: { type: boolean, description: A value that it uses has changed since its last apply. An update takes the new one. }
        outdated_by:
          type: array
          description: "Those values, such as `dependency.network.vpc_id`."
          items: { type: string }
        labels: { $ref: "#/components/schemas/Labels" }
    StackChange:
      type: object
      description: "At most one of `expires_at`, `extend_by` and `never_expires`."
      additionalProperties: false
      properties:
        protected: { type: boolean, x-go-type-skip-optional-pointer: false, description: "It cannot be destroyed, and an update that loses a resource waits for approval." }
        expires_at: { type: string, format: date-time, x-go-type-skip-optional-pointer: false }
        extend_by: { $ref: "#/components/schemas/Duration" }
        never_expires: { type: boolean }
        visible_to:
          type: array
          x-go-type-skip-optional-pointer: false
          description: All the other workspaces whose stacks may depend on it.
          items: { type: string }
        name: { type: string, description: "Manifests go on reading the first name as `stack.name`, so no resource changes." }
        owner: { type: string, description: "Hands the stack over. For its owner and for admins." }
        external_ref: { type: string, x-go-type-skip-optional-pointer: false }
        labels: { $ref: "#/components/schemas/Labels" }
        unset_labels:
          type: array
          items: { type: string }
        workspace: { type: string, description: "Starts a run that moves the stack there. That run is the answer's `run`." }
    DriftStatus:
      type: string
      enum: [unknown, clean, drifted]
    Drift:
      type: object
      required: [status]
      properties:
        status: { $ref: "#/components/schemas/DriftStatus" }
        run_id: { type: string, description: The check or apply that says so. A check's plan has its findings. }
        checked_at: { type: string, format: date-time, x-go-type-skip-optional-pointer: false }
        next_check_at: { type: string, format: date-time, x-go-type-skip-optional-pointer: false }
    StackList:
      type: object
      required: [items]
      properties:
        items:
          type: array
          items: { $ref: "#/components/schemas/Stack" }
        next_cursor: { type: string }
    Outputs:
      type: object
      required: [outputs]
      properties:
        outputs: { $ref: "#/components/schemas/Values" }
        stale: { type: boolean, description: "The stack's last apply did not succeed, so these are from before that apply." }
        revealable:
          type: array
          description: "The sensitive outputs that the caller may reveal."
          items: { type: string }
    StateVersion:
      type: object
      required: [number, run_id, serial, current, late, created_at]
      properties:
        number: { type: integer, format: int32 }
        run_id: { type: string }
        serial: { type: integer, format: int64 }
        current: { type: boolean }
        late: { type: boolean, description: It arrived after its run had ended. }
        created_at: { type: string, format: date-time }
    StateVersionList:
      type: object
      required: [items]
      properties:
        items:
          type: array
          items: { $ref: "#/components/schemas/StateVersion" }
        next_cursor: { type: string }
    Rollback:
      type: object
      required: [number]
      additionalProperties: false
      properties:
        number: { type: integer, format: int32, minimum: 1, description: Of the state version. }
    Resource:
      type: object
      required: [address, type, stack_id, stack_name, workspace]
      properties:
        address: { type: string }
        type: { type: string }
        id: { type: string }
        name: { type: string, description: "Its attribute `name` or `filename`." }
        stack_id: { type: string }
        stack_name: { type: string }
        workspace: { type: string }
    ResourceList:
      type: object
      required: [items]
      properties:
        items:
          type: array
          items: { $ref: "#/components/schemas/Resource" }
        next_cursor: { type: string }
    Claim:
      type: object
      required: [address, object, created_at]
      properties:
        address: { type: string }
        object: { type: string }
        doubted_by: { type: string, description: The run after which the object may exist outside the state. }
        clashes_with: { type: string, description: Another stack that claims it too. }
        created_at: { type: string, format: date-time }
    Override:
      type: object
      required: [address, claimed_by]
      additionalProperties: false
      properties:
        address: { type: string, description: Of this stack's resource. }
        claimed_by: { type: string, description: The other stack's id. }
    ClaimList:
      type: object
      required: [items, overrides]
      properties:
        items:
          type: array
          items: { $ref: "#/components/schemas/Claim" }
        overrides:
          type: array
          items: { $ref: "#/components/schemas/Override" }
    Component:
      type: object
      required: [stack_id, stack_name, address, component_id, component_name, item, version, status, shared]
      properties:
        stack_id: { type: string }
        stack_name: { type: string }
        address: { type: string }
        component_id: { type: string }
        component_name: { type: string }
        item: { type: string }
        version: { type: string }
        status: { $ref: "#/components/schemas/StackStatus" }
        shared: { type: boolean }
    ComponentList:
      type: object
      required: [items]
      properties:
        items:
          type: array
          items: { $ref: "#/components/schemas/Component" }
        next_cursor: { type: string }
    Dependencies:
      type: object
      description: "A stack for each of the manifest's dependencies, as an id or `WORKSPACE/NAME`. Answers have ids. An update keeps those that it does not name."
      additionalProperties: { type: string }
    DeclaredDependency:
      type: object
      required: [name, item]
      properties:
        name: { type: string }
        item: { type: string }
        label: { type: string }
        description: { type: string }
        outputs:
          type: array
          description: Those that are read.
          items: { type: string }
    Relation:
      type: object
      description: The stack at the other end of a dependency.
      required: [name, stack_id, stack_name, workspace, item, status]
      properties:
        name: { type: string, description: "Of the dependency, in the dependent's manifest." }
        outputs:
          type: array
          description: Those that the dependent reads.
          items: { type: string }
        stack_id: { type: string }
        stack_name: { type: string }
        workspace: { type: string }
        item: { type: string }
        status: { $ref: "#/components/schemas/StackStatus" }
    Candidate:
      type: object
      required: [id, name, workspace]
      properties:
        id: { type: string }
        name: { type: string }
        workspace: { type: string }
    Operation:
      type: object
      required: [name, label]
      properties:
        name: { type: string }
        label: { type: string }
        description: { type: string }
        inputs:
          type: array
          description: Those that it asks for.
          items: { type: string }
        sets:
          type: array
          description: The inputs that it sets.
          items: { type: string }
        replace:
          type: array
          items: { type: string }
        invoke: { type: string }
        schedule:
          x-go-type-skip-optional-pointer: false
          allOf: [{ $ref: "#/components/schemas/Schedule" }]
    NewSchedule:
      type: object
      required: [cron, time_zone]
      additionalProperties: false
      properties:
        cron: { type: string, description: "Minute, hour, day of the month, month and weekday.", example: "0 19 * * MON-FRI" }
        time_zone: { type: string, example: Europe/Berlin }
    Schedule:
      type: object
      required: [cron, time_zone, set_by, next_at]
      properties:
        cron: { type: string }
        time_zone: { type: string }
        set_by: { type: string }
        next_at: { type: string, format: date-time }
        held_because: { type: string, description: "Why it has not started, though its time has come." }
        last_at: { type: string, format: date-time, x-go-type-skip-optional-pointer: false }
        last_run_id: { type: string }
        missed_because: { type: string, description: Why its last time had no run. }
    RelationList:
      type: object
      required: [items]
      properties:
        items:
          type: array
          items: { $ref: "#/components/schemas/Relation" }
        next_cursor: { type: string }
        hidden: { type: integer, description: How many more are in workspaces that the caller cannot view. }
    CandidateList:
      type: object
      required: [items]
      properties:
        items:
          type: array
          items: { $ref: "#/components/schemas/Candidate" }
        next_cursor: { type: string }
    OperationList:
      type: object
      required: [items]
      properties:
        items:
          type: array
          items: { $ref: "#/components/schemas/Operation" }
    BulkOrder:
      type: object
      required: [workspace, item, version, key, rows, progress, done]
      properties:
        id: { type: string, description: Absent for a dry run. }
        workspace: { type: string }
        item: { type: string }
        version: { type: string }
        key: { type: string, description: The key column's heading. }
        notes:
          type: array
          description: Which rows are no orders, such as a total.
          items: { type: string }
        rows:
          type: array
          items: { $ref: "#/components/schemas/BulkRow" }
        progress:
          type: object
          description: "The new rows, counted by their run's status."
          additionalProperties: { type: integer }
        done: { type: boolean }
    RowOutcome:
      type: string
      enum: [new, unchanged, changed]
      description: Only a new row is ordered.
    BulkRow:
      type: object
      required: [row, key, outcome]
      properties:
        row: { type: integer, description: As a spreadsheet numbers it. }
        key: { type: string }
        outcome: { $ref: "#/components/schemas/RowOutcome" }
        changed:
          type: array
          description: The inputs that differ from its stack's.
          items: { type: string }
        stack_id: { type: string }
        stack_status: { $ref: "#/components/schemas/StackStatus" }
        run_id: { type: string }
        status: { $ref: "#/components/schemas/RunStatus" }
        message: { type: string }
        values:
          type: array
          description: "In a dry run: a new row's inputs, or those that differ."
          items: { $ref: "#/components/schemas/InputChange" }
    NewRollout:
      type: object
      additionalProperties: false
      properties:
        item: { type: string }
        version: { type: string, description: By default the latest. }
        workspace: { type: string, minLength: 1, description: By default the whole tenant. }
        outdated: { type: boolean, description: "Update the outdated stacks and then their dependents, each at its own version. `item` is then optional." }
        workspaces:
          type: array
          description: "In the order in which the rollout goes through them. In place of `workspace`."
          items: { type: string }
        wait: { type: string, description: "Between workspaces: a length of time such as `2h`, or `manual` to stop until it is started again." }
        inputs: { $ref: "#/components/schemas/Inputs" }
        unset:
          type: array
          items: { type: string }
    RolloutPace:
      type: object
      additionalProperties: false
      properties:
        batch_size: { type: integer, format: int32, minimum: 1, maximum: 1000, description: 10 by default. }
        include_destructive: { type: boolean }
        retry_failed: { type: boolean, description: "Try the stacks again whose update has failed." }
    RolloutStatus:
      type: string
      enum: [previewing, previewed, running, stopped, done]
    Rollout:
      type: object
      required: [id, item, version, status, message, verdicts, outcomes, created_at]
      properties:
        id: { type: string }
        item: { type: string }
        version: { type: string }
        workspace: { type: string }
        status: { $ref: "#/components/schemas/RolloutStatus" }
        message: { type: string }
        batch_size: { type: integer, format: int32 }
        include_destructive: { type: boolean }
        verdicts:
          type: object
          description: "Its stacks, counted by verdict."
          additionalProperties: { type: integer }
        outcomes:
          type: object
          additionalProperties: { type: integer }
        created_at: { type: string, format: date-time }
        outdated: { type: boolean }
        workspaces:
          type: array
          items: { type: string }
        wait: { type: string }
        resumes_at: { type: string, format: date-time, x-go-type-skip-optional-pointer: false }
        inputs:
          type: array
          description: "The names of the inputs that it gives."
          items: { type: string }
        unset:
          type: array
          items: { type: string }
        runs:
          type: object
          description: Its updates, counted by status.
          additionalProperties: { type: integer }
    RolloutList:
      type: object
      required: [items]
      properties:
        items:
          type: array
          items: { $ref: "#/components/schemas/Rollout" }
        next_cursor: { type: string }
    RolloutVerdict:
      type: string
      enum: [pending, unchanged, in_place, destructive, invalid, failed, skipped]
    RolloutOutcome:
      type: string
      enum: [pending, running, succeeded, failed, skipped]
    RolloutStack:
      type: object
      required: [stack_id, stack_name, workspace, from_version, verdict, outcome]
      properties:
        stack_id: { type: string }
        stack_name: { type: string }
        workspace: { type: string }
        from_version: { type: string }
        verdict: { $ref: "#/components/schemas/RolloutVerdict" }
        outcome: { $ref: "#/components/schemas/RolloutOutcome" }
        preview_run_id: { type: string }
        run_id: { type: string }
        message: { type: string }
        run_status: { $ref: "#/components/schemas/RunStatus" }
    RolloutStackList:
      type: object
      required: [items]
      properties:
        items:
          type: array
          items: { $ref: "#/components/schemas/RolloutStack" }
        next_cursor: { type: string }

    Action:
      type: string
      enum: [create, update, destroy, drift, refresh, rollback, abandon]
    NewRun:
      type: object
      required: [action]
      additionalProperties: false
      description: |
        The action is `update`, `destroy`, `drift` or `refresh`. An update's inputs merge over the stack's
        by top-level name, and an update with nothing new retries or repairs.
      properties:
        action: { $ref: "#/components/schemas/Action" }
        inputs: { $ref: "#/components/schemas/Inputs" }
        version:
          type: string
          description: "Move the stack to this version of its item. An update is refused if that would drop one of the stack's inputs, unless `unset` names it."
        unset:
          type: array
          description: "Inputs that the stack is no longer to have. Each falls back to the workspace's value or the default."
          items: { type: string }
        replace:
          type: array
          description: "Addresses in the state, to be replaced though nothing forces that."
          items: { type: string }
        imports:
          type: array
          description: "If absent, an update of a stack that has no state yet repeats the imports of its order."
          x-omitempty: false
          x-omitzero: true
          items: { $ref: "#/components/schemas/Import" }
        preview: { type: boolean, description: "Only plan. The run cannot be applied, and the stack and its other runs stay as they are." }
        input_format: { $ref: "#/components/schemas/InputFormat" }
        dependencies: { $ref: "#/components/schemas/Dependencies" }
        operation: { type: string, description: "With the action `update`: one that the stack's version offers. `inputs` are those that it asks for." }
        debug: { type: boolean, description: "For admins. Keep the engine's debug log." }
        inputs_from: { type: string, description: "The id of an earlier run of this stack. The stack gets exactly that run's inputs, and over those `inputs`." }
        targets:
          type: array
          description: "As `-target`. For admins, like the next three."
          items: { type: string }
        forget:
          type: array
          description: "Resources to drop from the state. Their objects stay."
          items: { type: string }
        move:
          type: object
          description: "New addresses in the state, by the old."
          additionalProperties: { type: string }
        pass_freeze: { type: string, description: "The reason for which this run goes on though its workspace is frozen." }
    RunStatus:
      type: string
      enum:
        [queued, planning, awaiting_approval, applying, waiting, succeeded, failed, rejected, cancelled, superseded, interrupted]
    Run:
      type: object
      required: [id, stack_id, action, version, status, done, message, changes, requested_by, created_at]
      properties:
        id: { type: string }
        stack_id: { type: string }
        action: { $ref: "#/components/schemas/Action" }
        version: { type: string }
        status: { $ref: "#/components/schemas/RunStatus" }
        done: { type: boolean }
        message: { type: string }
        waiting_reason: { type: string, description: Why a queued run has not started. Only in `GET /v1/runs/ID`. }
        plan_digest: { type: string }
        changes: { $ref: "#/components/schemas/Changes" }
        unrecorded:
          type: array
          description: After an apply that was cut short, the resources that were begun or finished and are not in the stored state.
          items: { $ref: "#/components/schemas/UnrecordedResource" }
        unconfirmed:
          type: array
          description: After an apply that was cut short, the addresses that were to be created and of which no word came. One may have begun in the last moments.
          items: { type: string }
        requested_by: { type: string }
        requested_for: { type: string, description: On whose behalf. }
        approved_by: { type: string }
        approved_for: { type: string }
        created_at: { type: string, format: date-time }
        finished_at: { type: string, format: date-time, x-go-type-skip-optional-pointer: false }
        preview: { type: boolean }
        scheduled: { type: boolean, description: A drift check or an operation that a schedule has started. }
        expires_at: { type: string, format: date-time, x-go-type-skip-optional-pointer: false, description: "When a plan that needs approval is dropped, unless its apply has started." }
        left_behind:
          type: array
          description: "What the stack stopped managing, by being abandoned or rolled back."
          items: { $ref: "#/components/schemas/Resource" }
        root_id: { type: string, description: "Of a run that another coordinates, the topmost of those. That is the one to approve." }
        component: { type: string, description: Its component's address from that run's stack. }
        preapproved_by: { type: string, description: "Who approved its ticket, before there was a plan." }
        denied: { type: boolean, description: "A policy denies its plan. A preview still ends `succeeded`." }
        operation: { type: string }
        debug: { type: boolean, description: It keeps a debug log. }
        stack_name: { type: string }
        workspace: { type: string }
        item: { type: string }
        ticket: { type: string, description: "The ticket that asked for it, or else the stack's `external_ref`." }
        batch_id: { type: string, description: "The rollout or bulk order that started it." }
        inputs: { $ref: "#/components/schemas/Inputs" }
        input_changes:
          type: array
          items: { $ref: "#/components/schemas/InputChange" }
        overrides:
          type: array
          items: { $ref: "#/components/schemas/InputOverride" }
        targets:
          type: array
          items: { type: string }
        forget:
          type: array
          items: { type: string }
        move:
          type: object
          description: "New addresses, by the old."
          additionalProperties: { type: string }
        pass_freeze: { type: string }
        moves_to: { type: string, description: "The workspace that it takes the stack to." }
        approvals:
          type: array
          description: "Of any of its plans, oldest first."
          items: { $ref: "#/components/schemas/GivenApproval" }
        rejected_by: { type: string }
        reason: { type: string, description: "Why it was rejected." }
    InputChange:
      type: object
      description: "A side on which the input is not set is left out. A secret is `(sensitive)`."
      required: [name]
      properties:
        name: { type: string }
        before: { $ref: "#/components/schemas/JSON" }
        after: { $ref: "#/components/schemas/JSON" }
        sensitive: { type: boolean }
    InputOverride:
      type: object
      description: "An input for which the workspace has another value. The input wins, unless the workspace's is enforced."
      required: [name, workspace_value]
      properties:
        name: { type: string }
        workspace_value: { $ref: "#/components/schemas/JSON" }
        enforced: { type: boolean }
    GivenApproval:
      type: object
      required: [by, plan_digest, at]
      properties:
        by: { type: string }
        plan_digest: { type: string }
        comment: { type: string }
        at: { type: string, format: date-time }
    RunList:
      type: object
      required: [items]
      properties:
        items:
          type: array
          items: { $ref: "#/components/schemas/Run" }
        next_cursor: { type: string }
    Stage:
      type: string
      enum: [begun, finished, failed]
    UnrecordedResource:
      type: object
      required: [address, stage]
      properties:
        address: { type: string }
        stage: { $ref: "#/components/schemas/Stage" }
        id: { type: string }
    Changes:
      type: object
      description: A replacement counts under `replace` alone.
      required: [add, change, replace, destroy, import, forget, invoke]
      properties:
        add: { type: integer }
        change: { type: integer }
        replace: { type: integer }
        destroy: { type: integer }
        import: { type: integer }
        forget: { type: integer }
        invoke: { type: integer, description: Terraform actions. }
        unknown: { type: integer, description: Resources with an action that Stackyard does not know. }
    Approval:
      type: object
      required: [plan_digest]
      additionalProperties: false
      properties:
        plan_digest: { type: string }
        comment: { type: string }
    Rejection:
      type: object
      additionalProperties: false
      properties:
        reason: { type: string }
        plan_digest: { type: string, description: "Rejects this plan only." }
    PlanGroup:
      type: object
      description: "Waiting plans that do the same."
      required: [item, version, action, lines, changes, runs]
      properties:
        item: { type: string }
        version: { type: string }
        action: { $ref: "#/components/schemas/Action" }
        inputs:
          type: array
          description: "The inputs that change."
          items: { type: string }
        lines:
          type: array
          description: "What each plan does, without values."
          items: { type: string }
        changes: { $ref: "#/components/schemas/Changes" }
        runs:
          type: array
          items: { $ref: "#/components/schemas/Run" }
    PlanGroupList:
      type: object
      required: [items]
      properties:
        items:
          type: array
          items: { $ref: "#/components/schemas/PlanGroup" }
    ShownPlan:
      type: object
      required: [run_id, plan_digest]
      additionalProperties: false
      properties:
        run_id: { type: string }
        plan_digest: { type: string }
    Approvals:
      type: object
      required: [plans]
      additionalProperties: false
      properties:
        plans:
          type: array
          items: { $ref: "#/components/schemas/ShownPlan" }
        comment: { type: string }
    Results:
      type: object
      description: "What became of each of many stacks or runs."
      required: [done, refused]
      properties:
        done:
          type: array
          description: "Ids."
          items: { type: string }
        refused:
          type: array
          items: { $ref: "#/components/schemas/Refusal" }
    Refusal:
      type: object
      required: [id, message]
      properties:
        id: { type: string }
        message: { type: string }
    Handover:
      type: object
      required: [from, to]
      additionalProperties: false
      properties:
        from: { type: string }
        to: { type: string }
        workspace: { type: string, description: "By default all." }
    Plan:
      type: object
      required: [digest, changes, resources]
      properties:
        digest: { type: string }
        changes: { $ref: "#/components/schemas/Changes" }
        resources:
          type: array
          description: Of a drift check, what an update would do.
          items: { $ref: "#/components/schemas/PlannedResource" }
        outputs:
          type: array
          description: The outputs that change.
          items: { $ref: "#/components/schemas/PlannedAttribute" }
        approval_reason: { type: string, description: "Why it needs approval; of a preview, why it would." }
        rulings:
          type: array
          items: { $ref: "#/components/schemas/Ruling" }
        drift:
          type: array
          items: { $ref: "#/components/schemas/DriftFinding" }
        remaining:
          type: array
          description: "Of a refresh, what an update would still do after it."
          items: { $ref: "#/components/schemas/PlannedResource" }
        components:
          type: array
          description: At every depth.
          items: { $ref: "#/components/schemas/PlannedComponent" }
        invocations:
          type: array
          description: The Terraform actions that the apply will run.
          items: { $ref: "#/components/schemas/PlannedInvocation" }
        checks:
          type: array
          description: "The results of the module's `check` blocks."
          items: { $ref: "#/components/schemas/PlannedCheck" }
        warnings:
          type: array
          description: What the engine and the providers warn of.
          items: { type: string }
        redirects:
          type: array
          description: "Each provider that points elsewhere than at the stack's last apply, with what has changed."
          items: { type: string }
        refusal: { type: string, description: "Why the plan may not be applied, whoever approves it." }
        dependents:
          type: array
          description: "The first 100 stacks that read an output which the plan changes, each with those outputs."
          items: { $ref: "#/components/schemas/Relation" }
        hidden_dependents: { type: integer, description: How many more are in workspaces that the caller cannot view. }

    PlannedInvocation:
      type: object
      required: [address, attributes]
      properties:
        address: { type: string }
        triggered_by: { type: string, description: A resource's address. }
        event: { type: string, description: "Such as `after_update`." }
        component: { type: string }
        attributes:
          type: array
          description: "The arguments in its `config` block, each as `after`."
          items: { $ref: "#/components/schemas/PlannedAttribute" }

    PlannedCheck:
      type: object
      required: [address, status]
      properties:
        address: { type: string }
        status: { type: string, description: "`pass`, `fail`, `error`, or `unknown` until the apply." }
        problems:
          type: array
          items: { type: string }
    ResourceAction:
      type: string
      description: "`forget_and_create` makes a new object, and leaves the old one alive outside the state."
      enum: [create, update, replace, delete, import, forget, move, forget_and_create]
    PlannedResource:
      type: object
      required: [address, action, attributes, claim]
      properties:
        address: { type: string }
        action:
          description: "An action that Stackyard does not know has the engine's own name, or names between commas."
          x-go-type: ResourceAction
          anyOf: [{ $ref: "#/components/schemas/ResourceAction" }, { type: string }]
        reason: { type: string }
        attributes:
          type: array
          items: { $ref: "#/components/schemas/PlannedAttribute" }
        moved_from: { type: string }
        imported: { type: boolean }
        inputs:
          type: array
          description: "The changed inputs that are behind it, as far as the configuration shows."
          items: { type: string }
        advice: { type: string }
        component: { type: string, description: "The address of the component that has it, with which its own begins." }
        claim: { $ref: "#/components/schemas/PlannedClaim" }
    PlannedAttribute:
      type: object
      required: [name, changed]
      properties:
        name: { type: string }
        before: { $ref: "#/components/schemas/JSON" }
        after: { $ref: "#/components/schemas/JSON" }
        changed: { type: boolean }
        forces_replacement: { type: boolean }
        sensitive: { type: boolean, description: "All or part of it shows as `(sensitive)`." }
        unknown: { type: boolean, description: "All or part of `after` shows as `(known after apply)`." }
    ClaimStatus:
      type: string
      enum: [claimed, later, unclaimed, conflict]
      description: "With `later`, only the apply will tell which object it is."
    PlannedClaim:
      type: object
      required: [status]
      properties:
        status: { $ref: "#/components/schemas/ClaimStatus" }
        object: { type: string }
        claimed_by: { type: string, description: "In a conflict, the stack that claims the object." }
        message: { type: string }
    ComponentStatus:
      type: string
      enum: [planned, applied, deferred, reused, released, failed]
    PlannedComponent:
      type: object
      required: [address, item, status]
      properties:
        address: { type: string, description: "Empty for the stack's own module, while that is deferred." }
        item: { type: string }
        status: { $ref: "#/components/schemas/ComponentStatus" }
        shared: { type: boolean }
        stack_id: { type: string }
        run_id: { type: string }
        action: { $ref: "#/components/schemas/Action" }
        digest: { type: string }
        moved_from: { type: string, description: The address that its stack has had until this run. }
        retain:
          type: boolean
          description: "Its new `retain`, if the run changes that."
          x-go-type-skip-optional-pointer: false
    RulingLevel:
      type: string
      enum: [deny, approve, warn]
    Ruling:
      type: object
      description: What a policy says of a plan.
      required: [policy, level, message]
      properties:
        policy: { type: string }
        level: { $ref: "#/components/schemas/RulingLevel" }
        message: { type: string }
        group: { type: string, description: "The group of which a member must approve." }
    DriftKind:
      type: string
      enum: [harmless, will_revert, will_replace, deleted]
    DriftFinding:
      type: object
      required: [address, kind, message, remedy, attributes]
      properties:
        address: { type: string }
        kind: { $ref: "#/components/schemas/DriftKind" }
        message: { type: string }
        remedy: { $ref: "#/components/schemas/Action" }
        attributes:
          type: array
          description: "Those that differ: `before` is the state, and `after` is the object."
          items: { $ref: "#/components/schemas/PlannedAttribute" }
    LogLine:
      type: object
      required: [number, time, level, text]
      properties:
        number: { type: integer, format: int32 }
        time: { type: string, format: date-time }
        level: { type: string, description: "`info`, `warn` or `error`." }
        text: { type: string }
        step: { $ref: "#/components/schemas/Step" }
    Step:
      type: object
      description: A resource's progress during an apply.
      required: [address, action, stage]
      x-go-type-skip-optional-pointer: false
      properties:
        address: { type: string }
        action: { type: string }
        stage: { $ref: "#/components/schemas/Stage" }
        id: { type: string, description: "Of an object that exists already. A finished step has none, since a new id may be a secret." }

    Event:
      type: object
      required: [id, type, actor, data, created_at]
      properties:
        id: { type: integer, format: int64, description: Counts from 1 within the tenant. }
        type: { type: string, example: run.succeeded }
        actor: { type: string }
        on_behalf_of: { type: string }
        stack_id: { type: string }
        run_id: { type: string }
        data:
          type: object
          additionalProperties: { type: string }
        created_at: { type: string, format: date-time }
    EventList:
      type: object
      required: [items, next_cursor]
      properties:
        items:
          type: array
          items: { $ref: "#/components/schemas/Event" }
        next_cursor: { type: string }
    NewWebhook:
      type: object
      required: [name, url]
      additionalProperties: false
      properties:
        name: { type: string }
        url: { type: string }
        events:
          type: array
          description: "Types such as `run.succeeded`, or families such as `run.*`. With none, all."
          x-go-type-skip-optional-pointer: false
          items: { type: string }
        workspace: { type: string, x-go-type-skip-optional-pointer: false, description: Only events that name this workspace. }
        format: { $ref: "#/components/schemas/WebhookFormat" }
    WebhookFormat:
      type: string
      description: "`standard`, the default, posts each event as a WebhookPayload. The others post notices for people."
      enum: [standard, slack, teams]
    WebhookChange:
      type: object
      additionalProperties: false
      properties:
        url: { type: string }
        events:
          type: array
          x-go-type-skip-optional-pointer: false
          items: { type: string }
        workspace: { type: string, x-go-type-skip-optional-pointer: false, description: Empty for all. }
        paused: { type: boolean, x-go-type-skip-optional-pointer: false, description: Its deliveries wait. }
        format: { $ref: "#/components/schemas/WebhookFormat" }
    Webhook:
      type: object
      required: [name, url, events, paused, created_at]
      properties:
        name: { type: string }
        url: { type: string, description: "Without its path and query, which may be secret." }
        events:
          type: array
          items: { type: string }
        workspace: { type: string }
        paused: { type: boolean }
        secret: { type: string, description: Only when it is made or rotated. }
        created_at: { type: string, format: date-time }
        format: { $ref: "#/components/schemas/WebhookFormat" }
    WebhookList:
      type: object
      required: [items]
      properties:
        items:
          type: array
          items: { $ref: "#/components/schemas/Webhook" }
    WebhookPayload:
      type: object
      required: [type, timestamp, data]
      properties:
        type: { type: string }
        timestamp: { type: string, format: date-time }
        data: { $ref: "#/components/schemas/Event" }
    DeliveryStatus:
      type: string
      enum: [pending, delivered, failed]
    DeliveryAttempt:
      type: object
      required: [at]
      properties:
        at: { type: string, format: date-time }
        error: { type: string }
        status: { type: integer, description: The HTTP status of a refusal. }
    Delivery:
      type: object
      required: [id, receiver, event_type, status, attempts, created_at]
      properties:
        id: { type: string, description: The webhook-id header. }
        receiver: { type: string }
        ticket_sys_id: { type: string, description: Of the ticket that it is written to. }
        event_id: { type: integer, format: int64 }
        event_type: { type: string }
        status: { $ref: "#/components/schemas/DeliveryStatus" }
        attempts:
          type: array
          description: The last 20.
          items: { $ref: "#/components/schemas/DeliveryAttempt" }
        next_attempt_at: { type: string, format: date-time, x-go-type-skip-optional-pointer: false }
        created_at: { type: string, format: date-time }
    DeliveryList:
      type: object
      required: [items]
      properties:
        items:
          type: array
          items: { $ref: "#/components/schemas/Delivery" }
        next_cursor: { type: string }
    ServiceNowCredentials:
      type: object
      description: "A user for Basic, a client for OAuth's client credentials grant, or both for its password grant."
      additionalProperties: false
      x-omitzero: true
      properties:
        username: { type: string }
        password: { type: string }
        client_id: { type: string }
        client_secret: { type: string }
    ServiceNowInstance:
      type: object
      required: [url]
      additionalProperties: false
      properties:
        url: { type: string }
        credentials: { $ref: "#/components/schemas/ServiceNowCredentials" }
        states:
          type: object
          description: "A ticket's state by stage: `in_progress`, `awaiting_approval`, or a run's final status. Empty leaves the state alone."
          additionalProperties: { type: string }
    ServiceNowInstallation:
      type: object
      description: "The admin's credentials are used once, and not stored."
      additionalProperties: false
      properties:
        token: { type: string, description: What the scripts call Stackyard with. By default the one that they have. }
        update_set: { type: boolean, description: "Return the records as an update set, without the token, and write nothing to the instance." }
        server_url: { type: string, description: Where the instance reaches Stackyard. By default its public URL. }
        admin: { $ref: "#/components/schemas/ServiceNowCredentials" }
    ServiceNowRecords:
      type: object
      required: [items]
      properties:
        items:
          type: array
          items: { type: string }
        notes:
          type: array
          description: "What is left to do, or did not come out as wanted."
          items: { type: string }
        update_set: { type: string, description: "The XML file, if it was asked for." }
    TicketAction:
      type: string
      enum: [order, update, extend, destroy, operation]
    ServiceNowOffer:
      type: object
      required: [item, workspace]
      additionalProperties: false
      properties:
        item: { type: string }
        workspace: { type: string }
        action: { $ref: "#/components/schemas/TicketAction" }
        after_approval: { type: boolean, description: Its tickets are sent only once ServiceNow has approved them. }
        catalog: { type: string, description: A catalog's sys_id. }
        category: { type: string, description: A category's sys_id. }
        admin: { $ref: "#/components/schemas/ServiceNowCredentials" }
        operation: { type: string, description: "With the action `operation`, which one." }
        update_set: { type: boolean, description: "Return the records as an update set, and write nothing to the instance." }
        without_approval: { type: boolean, description: "A form that was offered with `after_approval` keeps that, unless this is set." }
    ServiceNowCatalogItem:
      type: object
      required: [sys_id, name, url, variables]
      properties:
        sys_id: { type: string }
        name: { type: string }
        url: { type: string }
        variables:
          type: array
          items: { type: string }
        notes:
          type: array
          description: "What is left to do, or did not come out as wanted."
          items: { type: string }
        update_set: { type: string, description: "The XML file, if it was asked for." }
    ServiceNowForm:
      type: object
      required: [name, url, item, workspace, action, version, behind]
      properties:
        name: { type: string }
        url: { type: string }
        item: { type: string }
        workspace: { type: string }
        action: { $ref: "#/components/schemas/TicketAction" }
        operation: { type: string }
        version: { type: string, description: "The one that it was made from." }
        latest: { type: string, description: "The one that the workspace orders today, if there is any." }
        behind: { type: boolean }
    ServiceNowFormList:
      type: object
      required: [items]
      properties:
        items:
          type: array
          items: { $ref: "#/components/schemas/ServiceNowForm" }
    ServiceNowCheck:
      type: object
      additionalProperties: false
      properties:
        admin: { $ref: "#/components/schemas/ServiceNowCredentials" }
        ticket: { type: string, description: "The number of a ticket that may get a work note." }
    ServiceNowStep:
      type: object
      required: [name, outcome]
      properties:
        name: { type: string }
        outcome: { type: string, description: "`passed`, `failed` or `skipped`." }
        problem: { type: string }
        remedy: { type: string }
    ServiceNowStepList:
      type: object
      required: [items]
      properties:
        items:
          type: array
          items: { $ref: "#/components/schemas/ServiceNowStep" }
    NewTicket:
      type: object
      description: "Every value is text, and a blank is not given. The variables are an object of form text, or that object as a JSON string."
      required: [sys_id, number]
      additionalProperties: false
      properties:
        sys_id: { type: string }
        number: { type: string }
        requested_for: { type: string, description: "The user whose stack it is. Needs a token with `acts_on_behalf`." }
        opened_by: { type: string, description: "The user who asks, if that is another. A later ticket has this one's rights." }
        approved_by: { type: string, description: "Who has approved the ticket. Needs a token with `preapproves`." }
        action: { type: string, description: "`order` (the default), `update`, `extend` or `destroy`." }
        workspace: { type: string }
        item: { type: string }
        version: { type: string }
        name: { type: string }
        lifetime: { type: string }
        stack: { type: string, description: "For a later ticket, the stack's id or the number of any of its tickets." }
        extend_by: { type: string }
        variables: { $ref: "#/components/schemas/JSON" }
        operation: { type: string, description: "With the action `operation`, which one." }
        dependencies: { $ref: "#/components/schemas/Dependencies" }
        opened_by_groups:
          type: array
          description: "The opener's groups. A later ticket may be for a stack that one of them owns."
          items: { type: string }
        labels: { $ref: "#/components/schemas/Labels" }
    Ticket:
      type: object
      description: "Flat, with every field present, for Flow Designer."
      required: [sys_id, number, action, stack_id, stack_name, stack_status, run_id, status, done, message, plan_digest, outputs, url]
      properties:
        sys_id: { type: string }
        number: { type: string }
        action: { $ref: "#/components/schemas/TicketAction" }
        stack_id: { type: string }
        stack_name: { type: string }
        stack_status: { $ref: "#/components/schemas/StackStatus" }
        run_id: { type: string, description: Empty for an extension. }
        status: { $ref: "#/components/schemas/RunStatus" }
        done: { type: boolean }
        message: { type: string }
        plan_digest: { type: string }
        outputs: { type: string, description: "The stack's current ones that are not secret, as a JSON object in a string, once the run has succeeded." }
        url: { type: string }
    Decision:
      type: string
      enum: [approve, reject]
    TicketDecision:
      type: object
      required: [decision, plan_digest, approver]
      additionalProperties: false
      properties:
        decision: { $ref: "#/components/schemas/Decision" }
        plan_digest: { type: string, minLength: 1 }
        approver: { type: string, minLength: 1 }
        comment: { type: string, description: "For a rejection, its reason." }
    WorkerStatus:
      type: string
      enum: [ready, draining, low_disk]
    Worker:
      type: object
      required: [id, host, pool, status, slots, busy, runs, engines, sandbox, started_at, seen_at]
      properties:
        id: { type: string }
        host: { type: string }
        pool: { type: string }
        status: { $ref: "#/components/schemas/WorkerStatus" }
        slots: { type: integer, format: int32 }
        busy: { type: integer, format: int32, description: Slots in use by any tenant. }
        runs:
          type: array
          description: The caller's own tenant's runs on this worker.
          items: { type: string }
        engines:
          type: array
          items: { type: string, example: tofu 1.11.5 }
        sandbox:
          type: array
          description: >-
            What the worker's sandbox enforces, of `files`, `file_modes`, `processes`, `unix_sockets`, `resources`, `database` and `metadata`.
          items: { type: string }
        started_at: { type: string, format: date-time }
        seen_at: { type: string, format: date-time }
    WorkerList:
      type: object
      required: [items]
      properties:
        items:
          type: array
          items: { $ref: "#/components/schemas/Worker" }
        next_cursor: { type: string }

    PoolChange:
      type: object
      required: [tenants]
      additionalProperties: false
      properties:
        tenants:
          type: array
          items: { type: string }
    Pool:
      type: object
      required: [name, tenants]
      properties:
        name: { type: string }
        tenants:
          type: array
          items: { type: string }
    PoolList:
      type: object
      required: [items]
      properties:
        items:
          type: array
          items: { $ref: "#/components/schemas/Pool" }
        next_cursor: { type: string }
    Role:
      type: string
      enum: [viewer, requester, approver, publisher, admin, state_reader, exporter, revealer, maintainer, auditor]
    ScopedRole:
      type: object
      required: [role]
      additionalProperties: false
      properties:
        role: { $ref: "#/components/schemas/Role" }
        workspace: { type: string, minLength: 1, description: By default the whole tenant. }
        own_stacks: { type: boolean, description: "Narrows `state_reader`, `exporter` or `revealer` to the subject's own stacks." }
    NewToken:
      type: object
      required: [name]
      additionalProperties: false
      properties:
        name: { type: string }
        roles:
          type: array
          items: { $ref: "#/components/schemas/ScopedRole" }
        expires_at: { type: string, format: date-time, x-go-type-skip-optional-pointer: false }
        acts_on_behalf: { type: boolean, description: Whether it may send On-Behalf-Of. }
        preapproves: { type: boolean, description: Whether it may assert that a ticket was approved before it was sent. }
    Token:
      type: object
      required: [name, acts_on_behalf, created_at]
      properties:
        name: { type: string }
        token: { type: string, description: The secret. Only when it is created. }
        acts_on_behalf: { type: boolean }
        created_at: { type: string, format: date-time }
        expires_at: { type: string, format: date-time, x-go-type-skip-optional-pointer: false }
        last_used_at: { type: string, format: date-time, x-go-type-skip-optional-pointer: false }
        revoked_at: { type: string, format: date-time, x-go-type-skip-optional-pointer: false }
        preapproves: { type: boolean }
        roles:
          type: array
          description: "In lists."
          items: { $ref: "#/components/schemas/ScopedRole" }
        replaced: { type: boolean, description: "A rotation has given its name to a newer one." }
    TokenList:
      type: object
      required: [items]
      properties:
        items:
          type: array
          items: { $ref: "#/components/schemas/Token" }
        next_cursor: { type: string }
    Caller:
      type: object
      required: [subject, roles]
      properties:
        subject: { type: string }
        tenant: { type: string }
        groups:
          type: array
          items: { type: string }
        roles:
          type: array
          items: { $ref: "#/components/schemas/HeldRole" }
        acts_on_behalf: { type: boolean }
        preapproves: { type: boolean }
    HeldRole:
      type: object
      required: [role, allows]
      properties:
        role: { type: string }
        workspace: { type: string }
        own_stacks: { type: boolean }
        allows: { type: string, description: "In words." }
    ContactChange:
      type: object
      required: [email]
      additionalProperties: false
      properties:
        email: { type: string }
    Contact:
      type: object
      required: [subject, email]
      properties:
        subject: { type: string }
        email: { type: string }
        from_sign_in: { type: boolean }
    ContactList:
      type: object
      required: [items]
      properties:
        items:
          type: array
          items: { $ref: "#/components/schemas/Contact" }
        next_cursor: { type: string }
    NewGrant:
      type: object
      required: [subject, role]
      additionalProperties: false
      properties:
        subject: { type: string, description: "`user:NAME`, `group:NAME` or `token:NAME`." }
        role: { $ref: "#/components/schemas/Role" }
        workspace: { type: string, minLength: 1, description: By default the whole tenant. }
        own_stacks: { type: boolean }
    Grant:
      type: object
      required: [id, subject, role, own_stacks, created_at]
      properties:
        id: { type: string }
        subject: { type: string }
        role: { $ref: "#/components/schemas/Role" }
        workspace: { type: string }
        own_stacks: { type: boolean }
        created_at: { type: string, format: date-time }
    GrantList:
      type: object
      required: [items]
      properties:
        items:
          type: array
          items: { $ref: "#/components/schemas/Grant" }
        next_cursor: { type: string }
    IdentityProvider:
      type: object
      required: [issuer, audience]
      additionalProperties: false
      properties:
        issuer: { type: string }
        audience: { type: string, description: The client id. }
        client_secret: { type: string, description: "For the portal's sign-in, unless it is a public client. It is never returned. Left out, it stays for the same issuer and audience." }
        user_claim: { type: string, description: "`sub` by default." }
        groups_claim: { type: string, description: "`groups` by default." }
        api_issuers:
          type: array
          maxItems: 10
          description: Further issuers whose tokens the API accepts. They must name people as `issuer` does.
          items: { type: string }
        api_audiences:
          type: array
          maxItems: 10
          description: Further audiences that a token for the API may have.
          items: { type: string }
        required_claims:
          type: object
          maxProperties: 10
          description: Claims that every token must have, with these values.
          additionalProperties: { type: string }
          example: { hd: example.com }
        redirect_uri: { type: string, description: The address to register with the provider for the portal. A request cannot set it. }
    Login:
      type: object
      required: [token, code, url, expires_at]
      properties:
        token: { type: string }
        code: { type: string, example: BCDF-GHJK }
        url: { type: string, description: The page that asks for the code. }
        expires_at: { type: string, format: date-time }
    SignInLink:
      type: object
      required: [url]
      properties:
        url: { type: string }
    AuditEntry:
      type: object
      required: [id, actor, action, object, details, created_at]
      properties:
        id: { type: integer, format: int64 }
        actor: { type: string }
        on_behalf_of: { type: string }
        action: { type: string, example: stack.order }
        object: { type: string }
        details:
          type: object
          additionalProperties: { type: string }
        created_at: { type: string, format: date-time }
        object_name: { type: string, description: "A stack's name at the time." }
        workspace: { type: string }
        run_status: { $ref: "#/components/schemas/RunStatus" }
    AuditList:
      type: object
      required: [items]
      properties:
        items:
          type: array
          items: { $ref: "#/components/schemas/AuditEntry" }
        next_cursor: { type: string }
