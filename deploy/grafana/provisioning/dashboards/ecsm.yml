apiVersion: 1
providers:
  - name: ecsm
    type: file
    options:
      path: /etc/grafana/dashboards
