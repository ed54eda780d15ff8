view: rentals {
  sql_table_name: mart.rentals ;;
  dimension: id { primary_key: yes  type: number }
  dimension: bike_id { type: number  sql: ${TABLE}.bike_id ;; }
  dimension: state { description: "Where it has got to."  sql: ${TABLE}.state ;; }
  dimension: fee { type: number  sql: ${TABLE}.fee ;; }
  dimension_group: started { type: time  timeframes: [raw, month]  sql: ${TABLE}.started ;; }
  parameter: part {
    type: unquoted
    allowed_value: { value: "fee" }
    allowed_value: { value: "tip" }
  }
  dimension: chosen { sql: ${TABLE}.{% parameter part %} ;; }
  measure: count { type: count }
  measure: income { type: sum  sql: ${fee} ;; }
  measure: paid_income { type: sum  sql: ${fee} ;;  filters: [state: "paid"] }
}
