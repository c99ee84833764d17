//! Gathers the answers to JSON-RPC batches, which protocol version 2025-03-26 alone has.

use rmcp::model::RequestId;
use serde_json::Value;

/// The answers are held until the last one is there, so this bounds their memory.
pub(super) const MAX_BATCH_MESSAGES: usize = 100;

#[derive(Default)]
pub(super) struct Batches(Vec<Batch>);

struct Batch {
    unanswered: Vec<RequestId>,
    answers: Vec<Value>,
}

impl Batches {
    /// `refusals` are the answers to the batch's members that are no requests.
    pub(super) fn begin(&mut self, requests: Vec<RequestId>, refusals: Vec<Value>) {
        self.0.push(Batch {
            unanswered: requests,
            answers: refusals,
        });
    }

    /// Stops waiting for `id`. If it belongs to a batch, this returns where its answer goes.
    pub(super) fn settle(&mut self, id: &RequestId) -> Option<&mut Vec<Value>> {
        let batch = self.0.iter_mut().find(|it| it.unanswered.contains(id))?;
        batch.unanswered.retain(|other| other != id);
        Some(&mut batch.answers)
    }

    /// The answers of each batch that waits for nothing more. One of notifications has none.
    pub(super) fn take_finished(&mut self) -> Vec<Vec<Value>> {
        let finished = self.0.extract_if(.., |it| it.unanswered.is_empty());
        let answers = finished.map(|batch| batch.answers);
        answers.filter(|answers| !answers.is_empty()).collect()
    }
}
