//! A parameter as safetensors holds it: little-endian bytes.

use std::borrow::Cow;

use hyphal_core::{DType, Error, Result, Tensor};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, View};

pub(super) struct Stored<'a> {
    dtype: Dtype,
    shape: Vec<usize>,
    bytes: Cow<'a, [u8]>,
}

impl<'a> Stored<'a> {
    pub(super) fn from_tensor(tensor: &Tensor) -> Result<Self> {
        let (dtype, bytes) = match tensor.dtype() {
            DType::F64 => (Dtype::F64, tensor.to_vec()?.into_iter().flat_map(f64::to_le_bytes).collect()),
            _ => (Dtype::F32, tensor.to_vec()?.into_iter().flat_map(f32::to_le_bytes).collect()),
        };
        Ok(Self { dtype, shape: tensor.shape().to_vec(), bytes: Cow::Owned(bytes) })
    }

    pub(super) fn from_view(view: &TensorView<'a>) -> Self {
        Self { dtype: view.dtype(), shape: view.shape().to_vec(), bytes: Cow::Borrowed(view.data()) }
    }

    pub(super) fn dtype(&self) -> Result<DType> {
        match self.dtype {
            Dtype::F32 => Ok(DType::F32),
            Dtype::F64 => Ok(DType::F64),
            other => Err(Error::new("parameter", format!("its type is {other}, not F32 or F64"))),
        }
    }

    pub(super) fn to_tensor(&self) -> Result<Tensor> {
        match self.dtype()? {
            DType::F64 => Tensor::new(self.values(f64::from_le_bytes), &self.shape),
            _ => Tensor::new(self.values(f32::from_le_bytes), &self.shape),
        }
    }

    pub(super) fn hash(&self, hasher: &mut crc32fast::Hasher) {
        hasher.update(self.dtype.to_string().as_bytes());
        self.shape.iter().for_each(|&length| hasher.update(&(length as u64).to_le_bytes()));
        hasher.update(&self.bytes);
    }

    fn values<T, const SIZE: usize>(&self, decode: fn([u8; SIZE]) -> T) -> Vec<T> {
        self.bytes.as_chunks().0.iter().copied().map(decode).collect()
    }
}

impl View for Stored<'_> {
    fn dtype(&self) -> Dtype {
        self.dtype
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn data(&self) -> Cow<'_, [u8]> {
        Cow::Borrowed(&self.bytes)
    }

    fn data_len(&self) -> usize {
        self.bytes.len()
    }
}
