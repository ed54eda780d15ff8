//! What Prometheus collects. The counts are of this process alone.

use std::time::Duration;

use prometheus::{HistogramOpts, HistogramVec, IntCounter, IntCounterVec, Opts, Registry, TextEncoder};

pub(super) struct Metrics {
    registry: Registry,
    requests: IntCounterVec,
    seconds: HistogramVec,
    accepted: IntCounter,
    refused: IntCounter,
}

impl Metrics {
    pub(super) fn new() -> prometheus::Result<Self> {
        let seconds = HistogramOpts::new("colline_request_duration_seconds", "How long requests took");
        let own = Self {
            registry: Registry::new(),
            requests: IntCounterVec::new(
                Opts::new("colline_requests_total", "Requests that were answered"),
                &["route", "status"],
            )?,
            seconds: HistogramVec::new(seconds.buckets(vec![0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0]), &["route"])?,
            accepted: IntCounter::new(
                "colline_events_accepted_total",
                "Events that were acknowledged, repeats included",
            )?,
            refused: IntCounter::new("colline_events_refused_total", "Events that were JSON but could not be read")?,
        };
        own.registry.register(Box::new(own.requests.clone()))?;
        own.registry.register(Box::new(own.seconds.clone()))?;
        own.registry.register(Box::new(own.accepted.clone()))?;
        own.registry.register(Box::new(own.refused.clone()))?;
        Ok(own)
    }

    pub(super) fn count_request(&self, route: &str, status: &str, time: Duration) {
        self.requests.with_label_values(&[route, status]).inc();
        self.seconds.with_label_values(&[route]).observe(time.as_secs_f64());
    }

    pub(super) fn count_events(&self, accepted: usize, refused: usize) {
        self.accepted.inc_by(accepted as u64);
        self.refused.inc_by(refused as u64);
    }

    pub(super) fn text(&self) -> String {
        TextEncoder::new().encode_to_string(&self.registry.gather()).unwrap_or_default()
    }
}
