# For `promtool test rules`: an hour of a healthy rig, a paused one and a sick one.
rule_files: [../../../assets/prometheus-alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="hashdeck", instance="healthy"}', values: 1x60 }
      - { series: 'miner_paused{instance="healthy"}', values: 0x60 }
      - { series: 'miner_hashrate_hashes_per_second{instance="healthy"}', values: 1000x60 }
      - { series: 'miner_pool_connected{instance="healthy"}', values: 1x60 }
      - { series: 'miner_pool_index{instance="healthy"}', values: 0x60 }
      - { series: 'miner_shares_total{instance="healthy", result="accepted"}', values: 0+100x60 }
      - { series: 'miner_shares_total{instance="healthy", result="stale"}', values: 0+1x60 }
      - { series: 'miner_device_state{instance="healthy", state="mining"}', values: 1x60 }
      - { series: 'miner_device_hw_errors_total{instance="healthy"}', values: 0x60 }

      - { series: 'miner_paused{instance="paused"}', values: 1x60 }
      - { series: 'miner_pool_connected{instance="paused"}', values: 0x60 }

      - { series: 'up{job="hashdeck", instance="sick"}', values: 0x60 }
      - { series: 'miner_paused{instance="sick"}', values: 0x60 }
      - { series: 'miner_pool_connected{instance="sick"}', values: 0x60 }
      - { series: 'miner_shares_total{instance="sick", result="accepted"}', values: 0+10x60 }
      - { series: 'miner_shares_total{instance="sick", result="rejected"}', values: 0+1x60 }
      - { series: 'miner_device_state{instance="sick", device="0", state="failed"}', values: 1x60 }
      - { series: 'miner_device_state{instance="sick", device="1", state="too_hot"}', values: 1x60 }
      - { series: 'miner_device_hw_errors_total{instance="sick"}', values: 0+1x60 }
    promql_expr_test:
      - expr: count by (instance, alertname) (ALERTS{alertstate="firing"})
        eval_time: 1h
        exp_samples:
          - { labels: '{instance="sick", alertname="MinerDown"}', value: 1 }
          - { labels: '{instance="sick", alertname="MinerNotHashing"}', value: 1 }
          - { labels: '{instance="sick", alertname="MinerWithoutPool"}', value: 1 }
          - { labels: '{instance="sick", alertname="MinerWastesShares"}', value: 1 }
          - { labels: '{instance="sick", alertname="DeviceOutOfService"}', value: 1 }
          - { labels: '{instance="sick", alertname="DeviceTooHot"}', value: 1 }
          - { labels: '{instance="sick", alertname="DeviceComputesWrongly"}', value: 1 }
