# For compose.yaml.
global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: ecsm
    static_configs:
      - targets: ["ecsmd:9464"]
    # The servers of the "replicas" profile share this name. Without the profile it has no address.
    dns_sd_configs:
      - names: [ecsm-replicas]
        type: A
        port: 9464
        refresh_interval: 10s
