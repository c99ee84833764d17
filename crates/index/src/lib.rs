//! A derived copy of a dataset, laid out for hunting.
