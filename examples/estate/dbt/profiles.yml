ferry:
  target: dev
  outputs:
    dev:
      type: postgres
      host: localhost
      dbname: ferry
      schema: mart
