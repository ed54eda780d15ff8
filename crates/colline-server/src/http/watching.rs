//! The server of `colline view`: the page, and its data as they are just now.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use colline_viewer::Page;
use serde_json::json;

use super::guard::{Guard, Keys};
use super::reply::{as_bytes, json_reply};
use super::routes::{DATA_ROUTE, HEADERS, VERSION_ROUTE, blocking};
use super::{Refusal, ServeError, accept};
use crate::store::Access;

const TIMEOUT: Duration = Duration::from_secs(30);

/// The viewer's data, as of the last analysis that could run.
#[derive(Clone)]
pub struct Snapshot {
    /// It differs whenever the data may.
    pub version: u64,
    pub data: Arc<Vec<u8>>,
    /// Why the files cannot be analysed as they are now.
    pub error: Option<String>,
}

type Source = Arc<Mutex<dyn FnMut() -> Snapshot + Send>>;

/// It listens on loopback alone.
pub struct Watching(TcpListener);

impl Watching {
    /// With 0, any free port is taken.
    pub fn listen(port: u16) -> Result<Self, ServeError> {
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
        let listener = TcpListener::bind(address).map_err(|cause| ServeError::Listen(address.to_string(), cause))?;
        listener.set_nonblocking(true)?;
        Ok(Self(listener))
    }

    /// Runs until SIGINT or SIGTERM. `snapshot` is called only when a page asks.
    pub fn serve(
        self,
        snapshot: impl FnMut() -> Snapshot + Send + 'static,
        on_ready: impl FnOnce(SocketAddr),
    ) -> Result<(), ServeError> {
        let router = Router::new()
            .route("/", get(|| async { Html(colline_viewer::page(Page::Watching)) }))
            .route(VERSION_ROUTE, get(version))
            .route(DATA_ROUTE, get(|State(source)| async { now(source).await.map(|own| as_bytes(own.data.to_vec())) }))
            .layer(from_fn(guarded))
            .with_state(Arc::new(Mutex::new(snapshot)) as Source);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(runtime.block_on(accept(self.0, router, TIMEOUT, on_ready, drop))?)
    }
}

async fn now(source: Source) -> Result<Snapshot, Refusal> {
    blocking(move || Ok(source.lock().unwrap_or_else(PoisonError::into_inner)())).await
}

async fn version(State(source): State<Source>) -> Result<Response, Refusal> {
    let Snapshot { version, error, .. } = now(source).await?;
    Ok(json_reply(StatusCode::OK, json!({"version": version.to_string(), "error": error}).to_string().into()))
}

async fn guarded(request: Request, next: Next) -> Response {
    let guard = Guard { keys: Keys::default(), hosts: Vec::new(), is_local: true };
    match guard.admit(request.headers(), Some(Access::Read)) {
        Ok(()) => (HEADERS, next.run(request).await).into_response(),
        Err(_) => Refusal::new(StatusCode::FORBIDDEN, "only a page of this machine may ask").into_response(),
    }
}
