name: GitHub
schemas: [github, "github_*", "*_github", "*_github_*"]
match:
  - issue: [pull_request, repository_id, milestone_id]
  - pull_request: [head_repo_id, head_user_id, issue_id]
  - pull_request_review: [pull_request_id, submitted_at]
terms:
  - {name: Repository, kind: entity, columns: [repository.id], definition: A project's code and its history.}
  - {name: Issue, kind: entity, columns: [issue.id], definition: A thread in a repository. Each pull request has one too.}
  - {name: Pull request, kind: entity, columns: [pull_request.id], definition: A proposal to merge one branch into another.}
  - {name: Review, kind: entity, columns: [pull_request_review.id], definition: One person's verdict on a pull request.}
  - {name: Comment, kind: entity, columns: [issue_comment.id], definition: A remark on an issue or a pull request.}
  - {name: User, kind: entity, columns: [user.id], definition: "A person, an organisation or an app with an account."}
relationships:
  - {from: issue.repository_id, to: repository.id}
  - {from: issue.user_id, to: user.id}
  - {from: pull_request.issue_id, to: issue.id}
  - {from: pull_request_review.pull_request_id, to: pull_request.id}
  - {from: pull_request_review.user_id, to: user.id}
  - {from: issue_comment.issue_id, to: issue.id}
  - {from: issue_comment.user_id, to: user.id}
