slice_name: Income by state
uuid: chart1
dataset_uuid: set1
params:
  groupby: [state]
  metrics: [income]
