name: Workday
schemas: [workday, "workday_*", "*_workday", "*_workday_*"]
match:
  - job_profile: [job_profile_code, management_level, work_shift_required]
  - organization: [staffing_model, superior_organization_id, include_manager_in_name]
  - position: [available_for_overlap, available_for_recruiting, earliest_hire_date]
terms:
  - {name: Worker, kind: entity, columns: [worker.id], definition: An employee or a contingent worker.}
  - {name: Position, kind: entity, columns: [position.id], definition: A seat that one worker can fill.}
  - {name: Organization, kind: entity, columns: [organization.id], definition: "A grouping of workers, such as a team or a cost centre."}
  - {name: Job profile, kind: entity, columns: [job_profile.id], definition: What is common to the positions of one job.}
  - {name: Job family, kind: entity, columns: [job_family.id], definition: A group of related job profiles.}
  - {name: Job family group, kind: entity, columns: [job_family_group.id], definition: A group of related job families.}
relationships:
  - {from: position.supervisory_organization_id, to: organization.id}
  - {from: organization.superior_organization_id, to: organization.id}
