bikes:
  target: dev
  outputs:
    dev:
      type: duckdb
      path: bikes.duckdb
