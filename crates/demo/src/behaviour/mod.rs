//! Sequences of events, such as a sweep or a memory dump. The caller says who does it and whether
//! it is an attack, so an attack and its look-alikes come from the same code and have the same shape.

pub(crate) mod cloud;
pub(crate) mod identity;
pub(crate) mod office;
pub(crate) mod shop;
