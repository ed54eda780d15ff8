sources:
  - name: staging
    tables:
      - name: tickets
  - name: ops
    tables:
      - name: islands
