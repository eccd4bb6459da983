//! Tensor: a dense matrix of Floats, stored by rows.

use ndarray::Array2;
use rutile_vm::prelude::*;

#[derive(Clone, Default, Trace)]
#[trace(skip)]
struct Tensor(Array2<f64>);

impl Payload for Tensor {
    const IS_PLAIN_DATA: bool = true;

    fn portable(&self) -> Option<Box<dyn Portable>> {
        Some(Box::new(self.clone()))
    }

    fn outside_size(&self) -> usize {
        self.0.len() * size_of::<f64>()
    }
}

pub fn define(boot: &mut Boot) {
    let class = boot.define_class(ClassId::RUTILE, "Tensor", ClassId::OBJECT);
    boot.class(class)
        .allocator(|heap, class| heap.new_data(class, Tensor::default()).value())
        .singleton_method("zeros", 2, zeros)
        .singleton_method("from_array", 1, from_array)
        .private_method("initialize_copy", 1, initialize_copy)
        .method("rows", 0, |vm, call| Ok(matrix(vm, call.this)?.nrows().into()))
        .method("cols", 0, |vm, call| Ok(matrix(vm, call.this)?.ncols().into()))
        .method("get", 2, |vm, call| position(vm, call).and_then(|at| Ok(vm.float(matrix(vm, call.this)?[at]))))
        .method("set", 3, set)
        .method("to_a", 0, to_a)
        .method("==", 1, |vm, call| {
            Ok((call[0].as_data::<Tensor>().map(|other| &other.get(vm).0) == Some(matrix(vm, call.this)?)).into())
        })
        .method("transpose", 0, |vm, call| {
            Ok(sibling(vm, call, matrix(vm, call.this)?.t().as_standard_layout().into_owned()))
        })
        .method("matmul", 1, matmul)
        .method("add!", 1, add)
        .method("scale!", 1, scale)
        .method("inspect", 0, inspect);
}

fn matrix(vm: &Vm, value: Value) -> Result<&Array2<f64>> {
    let tensor = value
        .as_data::<Tensor>()
        .ok_or_else(|| vm.type_error(format!("wrong argument type {} (expected Tensor)", vm.describe(value))))?;
    Ok(&tensor.get(vm).0)
}

fn matrix_mut<'vm>(vm: &'vm mut Vm, call: &Call) -> Result<&'vm mut Array2<f64>> {
    vm.check_frozen(call.this)?;
    Ok(&mut call.data::<Tensor>(vm)?.get_mut(vm).0)
}

/// A new Tensor of the receiver's class, or of the receiver if that is a class.
fn sibling(vm: &Vm, call: &Call, matrix: Array2<f64>) -> Value {
    vm.new_data(call.this.as_class().unwrap_or_else(|| vm.classes.real_class(call.this)), Tensor(matrix)).value()
}

/// An empty side counts as 1, since `to_a` makes an Array for each row even so.
fn check_shape(vm: &Vm, rows: usize, cols: usize) -> Result<()> {
    vm.check_size(rows.max(1).saturating_mul(cols.max(1)).saturating_mul(size_of::<f64>()))
}

fn misfit(vm: &Vm, left: &Array2<f64>, right: &Array2<f64>) -> Unwind {
    vm.type_error(format!(
        "shapes {}x{} and {}x{} do not fit",
        left.nrows(),
        left.ncols(),
        right.nrows(),
        right.ncols()
    ))
}

fn zeros(vm: &mut Vm, call: &Call) -> Result {
    let (rows, cols) = (vm.to_int(call[0])?, vm.to_int(call[1])?);
    let (Ok(rows), Ok(cols)) = (usize::try_from(rows), usize::try_from(cols)) else {
        return Err(vm.argument_error("negative tensor size"));
    };
    check_shape(vm, rows, cols)?;
    Ok(sibling(vm, call, Array2::zeros((rows, cols))))
}

fn from_array(vm: &mut Vm, call: &Call) -> Result {
    let rows = vm.to_ary(call[0])?.to_vec(vm).into_iter().map(|row| vm.to_ary(row)).collect::<Result<Vec<Array>>>()?;
    let cols = rows.first().map_or(0, |row| row.len());
    if rows.iter().any(|row| row.len() != cols) {
        return Err(vm.type_error("the rows of a tensor must all be the same length"));
    }
    check_shape(vm, rows.len(), cols)?;
    let mut matrix = Array2::zeros((rows.len(), cols));
    for ((row, col), cell) in matrix.indexed_iter_mut() {
        *cell = vm.to_float(rows[row].at(vm, col))?;
    }
    Ok(sibling(vm, call, matrix))
}

fn initialize_copy(vm: &mut Vm, call: &Call) -> Result {
    let copy = matrix(vm, call[0])?.clone();
    vm.count_allocation(copy.len() * size_of::<f64>());
    *matrix_mut(vm, call)? = copy;
    Ok(call.this)
}

fn position(vm: &mut Vm, call: &Call) -> Result<(usize, usize)> {
    let (row, col) = (vm.to_int(call[0])?, vm.to_int(call[1])?);
    let (rows, cols) = matrix(vm, call.this)?.dim();
    let is_inside = (0..rows as i64).contains(&row) && (0..cols as i64).contains(&col);
    is_inside
        .then_some((row as usize, col as usize))
        .ok_or_else(|| vm.index_error(format!("({row}, {col}) is outside a {rows}x{cols} tensor")))
}

fn set(vm: &mut Vm, call: &Call) -> Result {
    let (number, at) = (vm.to_float(call[2])?, position(vm, call)?);
    matrix_mut(vm, call)?[at] = number;
    Ok(call.this)
}

fn to_a(vm: &mut Vm, call: &Call) -> Result {
    let row = |row: ndarray::ArrayView1<f64>| {
        vm.array(&row.iter().map(|&number| vm.float(number)).collect::<Vec<_>>()).value()
    };
    Ok(vm.array(&matrix(vm, call.this)?.rows().into_iter().map(row).collect::<Vec<_>>()).into())
}

fn matmul(vm: &mut Vm, call: &Call) -> Result {
    /// Beyond this many multiplications, about a millisecond's worth, other threads must not be held up.
    const INLINE_WORK: usize = 1 << 23;
    let (left, right) = (matrix(vm, call.this)?, matrix(vm, call[0])?);
    if left.ncols() != right.nrows() {
        return Err(misfit(vm, left, right));
    }
    check_shape(vm, left.nrows(), right.ncols())?;
    if left.len().saturating_mul(right.ncols()) <= INLINE_WORK {
        return Ok(sibling(vm, call, left.dot(right)));
    }
    let (left, right, class) = (left.clone(), right.clone(), vm.classes.real_class(call.this));
    // The caller's registers keep the receiver, and so its class, alive meanwhile.
    vm.offload(move || left.dot(&right), move |vm, product| Ok(vm.new_data(class, Tensor(product)).value()))
}

fn add(vm: &mut Vm, call: &Call) -> Result {
    let (own, other) = (matrix(vm, call.this)?, matrix(vm, call[0])?);
    if own.dim() != other.dim() {
        return Err(misfit(vm, own, other));
    }
    let sum = own + other;
    *matrix_mut(vm, call)? = sum;
    Ok(call.this)
}

fn scale(vm: &mut Vm, call: &Call) -> Result {
    let factor = vm.to_float(call[0])?;
    *matrix_mut(vm, call)? *= factor;
    Ok(call.this)
}

fn inspect(vm: &mut Vm, call: &Call) -> Result {
    let (rows, cols) = matrix(vm, call.this)?.dim();
    Ok(vm.string(&format!("#<{} {rows}x{cols}>", vm.class_name_of(call.this))).into())
}
