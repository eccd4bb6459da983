production:
  adapter: sqlite3
  database: storage/production.sqlite3
  max_connections: <%= ENV.fetch("RAILS_MAX_THREADS", 5) %>
  timeout: 5000
