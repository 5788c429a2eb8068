approvals:
  grants:
    - rule: "sql.drop"
      targets:
        - "TABLE orders (psql postgres://bob:[REDACTED]@db/shop -c drop table orders)"
