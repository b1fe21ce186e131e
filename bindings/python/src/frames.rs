//! Frames in and out, through Arrow's C stream interface. No data is copied.

use std::ffi::CStr;

use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::ffi_stream::RecordBatchStreamReader;
use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow_schema::ArrowError;
use ensue_io::columnar::Frame;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::errors;

const CAPSULE: &CStr = c"arrow_array_stream";

/// Reads the stream to its end, since a frame is read more than once.
pub fn import(name: &str, frame: &Bound<PyAny>) -> PyResult<Frame> {
    let unreadable = |why: ArrowError| errors::bad_events(format!("cannot read {name}: {why}"));
    let capsule = frame.call_method0("__arrow_c_stream__")?.cast_into::<PyCapsule>()?;
    let stream = capsule.pointer_checked(Some(CAPSULE))?.cast().as_ptr();
    #[allow(unsafe_code)]
    // SAFETY: by the protocol, a capsule of this name holds a valid stream. This moves it out and marks the capsule's as
    // released, with the GIL held and the capsule alive.
    let stream = unsafe { FFI_ArrowArrayStream::from_raw(stream) };
    let mut reader = RecordBatchStreamReader::try_new(stream).map_err(unreadable)?;
    let mut batches = Vec::new();
    while let Some(batch) = frame.py().detach(|| reader.next()) {
        frame.py().check_signals()?;
        batches.push(batch.map_err(unreadable)?);
    }
    Ok(Frame::new(reader.schema().fields.clone(), &batches))
}

/// A result, for any library that reads Arrow. There is at least one batch.
#[pyclass(frozen, module = "ensue._native")]
pub struct Batches(pub Vec<RecordBatch>);

#[pymethods]
impl Batches {
    /// The protocol lets a producer keep its own schema.
    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<&Bound<PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        _ = requested_schema;
        let reader = RecordBatchIterator::new(self.0.clone().into_iter().map(Ok), self.0[0].schema());
        PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(reader)), CAPSULE)
    }
}
