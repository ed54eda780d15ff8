database_name: warehouse
sqlalchemy_uri: postgresql://reader:hunter2@db/shop
uuid: db1
