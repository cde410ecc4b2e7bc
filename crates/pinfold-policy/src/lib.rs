//! Settings to policy; policy and a tool call to a decision, or to a sandbox plan.
