//! Puts a plain request handler behind the real SDK clients.

use std::sync::Arc;
use std::time::SystemTime;

use aws_config::stalled_stream_protection::StalledStreamProtectionConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_credential_types::Credentials;
use aws_credential_types::provider::SharedCredentialsProvider;
use aws_smithy_async::rt::sleep::TokioSleep;
use aws_smithy_async::time::TimeSource;
use aws_smithy_runtime_api::client::http::{HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_types::body::SdkBody;
use futures::future::BoxFuture;

use super::Cloud;
use crate::time::Clock;

pub trait HttpHandler: Send + Sync + 'static {
    /// `None` breaks the connection.
    fn answer(&self, request: http::Request<Vec<u8>>) -> BoxFuture<'static, Option<http::Response<String>>>;
}

struct Connector(Arc<dyn HttpHandler>);

impl std::fmt::Debug for Connector {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("in-process connector")
    }
}

impl HttpConnector for Connector {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let handler = self.0.clone();
        HttpConnectorFuture::new(async move {
            let request = request.try_into_http1x().map_err(|error| ConnectorError::user(error.into()))?;
            let response = handler.answer(request.map(|body| body.bytes().unwrap_or_default().to_vec())).await;
            let response = response.ok_or_else(|| ConnectorError::io("connection reset".into()))?;
            HttpResponse::try_from(response.map(SdkBody::from)).map_err(|error| ConnectorError::user(error.into()))
        })
    }
}

impl TimeSource for Clock {
    fn now(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Clock::now(*self).as_duration().unsigned_abs()
    }
}

impl Cloud {
    /// Reads nothing from the environment, and opens no socket.
    pub fn in_process(handler: impl HttpHandler, region: &str, clock: Clock, budget_percent: u32) -> Self {
        let connector = SharedHttpConnector::new(Connector(Arc::new(handler)));
        let credentials = Credentials::new("simulated", "simulated", None, None, "in-process");
        let config = SdkConfig::builder()
            .behavior_version(BehaviorVersion::latest())
            .region(Region::new(region.to_owned()))
            .credentials_provider(SharedCredentialsProvider::new(credentials))
            .identity_cache(aws_config::identity::IdentityCache::no_cache())
            .http_client(http_client_fn(move |_, _| connector.clone()))
            .sleep_impl(TokioSleep::new())
            .time_source(clock)
            .timeout_config(TimeoutConfig::disabled())
            .stalled_stream_protection(StalledStreamProtectionConfig::disabled());
        Self::new(config.build(), clock, budget_percent)
    }
}
