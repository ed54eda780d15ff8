view: keyed {
  extension: required
  dimension: id { primary_key: yes  sql: ${TABLE}.id ;; }
}

view: bikes {
  extends: [keyed]
  sql_table_name: mart.bikes ;;
  dimension: colour {}
}

view: bike_income {
  derived_table: {
    sql: select bike_id, sum(fee) as income from ${rentals.SQL_TABLE_NAME} group by 1 ;;
  }
  dimension: income {}
}
