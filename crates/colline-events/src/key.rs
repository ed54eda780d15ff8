//! Short keys for names of any length and any characters.

use colline_graph::Identity;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use uuid::Uuid;

/// Half of a SHA-256 digest, or a run's UUID.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key(pub Uuid);

impl Key {
    pub fn of(parts: &[&[u8]]) -> Self {
        let mut digest = Sha256::new();
        for part in parts {
            digest.update((part.len() as u64).to_le_bytes());
            digest.update(part);
        }
        let digest: [u8; 32] = digest.finalize().into();
        Self(Uuid::from_bytes(digest.as_chunks().0[0]))
    }

    pub fn of_name(Identity { namespace, name, .. }: &Identity) -> Self {
        Self::of(&[namespace.as_bytes(), name.as_bytes()])
    }

    /// The digest as a valid UUID, for the clients that check one.
    pub fn to_version(self) -> Uuid {
        uuid::Builder::from_sha1_bytes(self.0.into_bytes()).into_uuid()
    }

    pub fn bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }
}
