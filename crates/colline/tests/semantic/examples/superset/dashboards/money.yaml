dashboard_title: Money
uuid: board1
position:
  CHART-1: {type: CHART, meta: {uuid: chart1}}
