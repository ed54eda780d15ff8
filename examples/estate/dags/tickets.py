"""Loads the last days' tickets into staging, and counts what is missing."""

from datetime import UTC, datetime

from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.sdk import DAG

STAGING = "staging"

with DAG(
    "tickets",
    start_date=datetime(2026, 1, 1, tzinfo=UTC),
    schedule="@daily",
    default_args={"conn_id": "postgres_ferry"},
    params={"landing": "landing"},
):
    clear = SQLExecuteQueryOperator(
        task_id="clear",
        sql=f"DELETE FROM {STAGING}.tickets WHERE sold_on > '{{{{ macros.ds_add(ds, -3) }}}}'",
    )
    load = SQLExecuteQueryOperator(
        task_id="load",
        sql="sql/load_tickets.sql",
        params={"staging": STAGING, "skips_refunds": True},
    )
    clear >> load

    for column in ["fare", "route"]:
        load >> SQLExecuteQueryOperator(
            task_id=f"count_missing_{column}",
            sql=f"SELECT count(*) AS missing FROM {STAGING}.tickets WHERE {column} IS NULL",
        )
