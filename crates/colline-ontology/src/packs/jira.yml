name: Jira
schemas: [jira, "jira_*", "*_jira", "*_jira_*"]
match:
  - issue: [original_estimate, remaining_estimate, work_ratio]
  - project: [project_type_key, lead_id, project_category_id]
  - sprint: [board_id, complete_date]
terms:
  - {name: Issue, kind: entity, columns: [issue.id], definition: "A piece of work, such as a story, a task or a bug."}
  - {name: Project, kind: entity, columns: [project.id], definition: A collection of issues that share a key.}
  - {name: Sprint, kind: entity, columns: [sprint.id], definition: A fixed span of time in which a board's issues are worked on.}
  - {name: User, kind: entity, columns: [user.id], definition: A person or an app with an account.}
  - {name: Comment, kind: entity, columns: [comment.id], definition: A remark on an issue.}
  - {name: Issue type, kind: entity, columns: [issue_type.id], definition: A kind of issue.}
  - {name: Status, kind: entity, columns: [status.id], definition: A step of a workflow.}
  - {name: Time spent, kind: measure, columns: [issue.time_spent], unit: seconds, definition: The work that is logged on an issue.}
  - {name: Original estimate, kind: measure, columns: [issue.original_estimate], unit: seconds, definition: The work that an issue was first thought to take.}
relationships:
  - {from: issue.project, to: project.id}
  - {from: issue.assignee, to: user.id}
  - {from: issue.reporter, to: user.id}
  - {from: issue.issue_type, to: issue_type.id}
  - {from: issue.status, to: status.id}
  - {from: comment.issue_id, to: issue.id}
  - {from: comment.author_id, to: user.id}
  - {from: project.lead_id, to: user.id}
