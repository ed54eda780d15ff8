connection: "warehouse"
include: "views/*.view"
include: "/*.dashboard"

explore: rentals {
  sql_always_where: ${state} <> 'test' ;;
  join: cycle {
    from: bikes
    sql_on: ${rentals.bike_id} = ${cycle.id} ;;
    relationship: many_to_one
  }
}
