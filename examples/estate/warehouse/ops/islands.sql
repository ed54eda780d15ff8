SELECT route, initcap(island) AS island, miles
FROM landing.routes
