view: rentals {
  sql_table_name: mart.rentals ;;
  measure: income { type: sum  sql: ${TABLE}.fee ;; }
}
explore: rentals {}
