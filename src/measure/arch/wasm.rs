//! Follows the stack that a WebAssembly function keeps in linear memory.
//!
//! The shared walk was rejected here: it has 62 registers and jumps to addresses, where wasm has any
//! number of locals, an operand stack and nested blocks, which one pass in order can follow.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use wasmparser::{
    BlockType, Catch, ContType, FrameKind, FuncType, FunctionBody, ModuleArity, Operator, RefType, SubType,
};

use crate::image::wasm::Module;
use crate::model::{Frame, Reason, Uncertainty};
use crate::units::Bytes;

const STACK_ALIGNMENT: i64 = 16;
/// Compilers keep a frame's address in a few locals. The limit keeps the work at each branch small.
const MOST_ADDRESS_LOCALS: usize = 64;

pub(in crate::measure) enum Target {
    Function(u32),
    /// A call through a table or a reference, to a function of the type with this index.
    OfType(u32),
}

pub(in crate::measure) struct CallSite {
    pub callee: Target,
    pub depth: Bytes,
    pub is_tail: bool,
    /// Where the instruction is in the file.
    pub position: u64,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Value {
    Constant(i64),
    Stack(Address),
    /// An unknown multiple of the stack's alignment, as the size of an `alloca` is.
    AlignedSize,
    /// An unknown value plus this much. An epilogue may add the frame's size to what `memset` returned,
    /// which is the frame's address.
    Raised(i64),
    #[default]
    Unknown,
}

#[derive(Clone, Copy, PartialEq)]
struct Address {
    /// At most this far below the stack pointer at entry.
    depth: i64,
    alignment: i64,
    /// Whether this is the unchanged value of the stack pointer, so that lowering it makes a frame.
    is_pointer: bool,
}

/// What is known on one path.
#[derive(Clone, Default)]
struct Path {
    /// How far the stack pointer is below its value at entry.
    depth: i64,
    locals: BTreeMap<u32, Address>,
}

struct Block {
    kind: FrameKind,
    /// The paths into the block and to its end. `None` where no path leads.
    at_start: Option<Path>,
    at_end: Option<Path>,
}

#[derive(Default)]
struct Reader {
    stack_pointer: Option<u32>,
    path: Option<Path>,
    blocks: Vec<Block>,
    /// The top of the operand stack. What lies below is unknown.
    operands: Vec<Value>,
    /// All that was put into locals since paths last met. Unoptimised code passes even constants through
    /// locals.
    recent_locals: FxHashMap<u32, Value>,
    deepest: i64,
    /// Where the current instruction is in the file.
    position: u64,
    /// Why the frame is dynamic, and the position of the first instruction that makes it so.
    dynamic_at: Option<(Reason, u64)>,
    writes_pointer: bool,
    /// The position of the first instruction that subtracts a run-time size from the stack pointer.
    subtracts_size_at: Option<u64>,
    calls: Vec<CallSite>,
}

pub(in crate::measure) fn read(
    body: &FunctionBody<'_>,
    module: &Module<'_>,
) -> (Frame, Option<Uncertainty>, Vec<CallSite>) {
    let (stack_pointer, start) = (module.stack_pointer, body.range().start);
    let mut reader =
        Reader { stack_pointer, position: start, path: Some(Path::default()), ..Reader::default() };
    let decoded = body.get_operators_reader().and_then(|mut operators| {
        while !operators.eof() {
            reader.position = operators.original_position();
            reader.step(&operators.read()?)?;
        }
        operators.finish()
    });
    let bytes = Bytes::of_depth(reader.deepest);
    // A leaf does not write the stack pointer back, not even after an `alloca`.
    let leaf_alloca = reader.subtracts_size_at.filter(|_| !reader.writes_pointer);
    let dynamic_at = reader.dynamic_at.or(leaf_alloca.map(|position| (Reason::RunTimeValue, position)));
    let (frame, cause) = match (decoded, dynamic_at) {
        (Err(_), _) => (Frame::Unknown, Some((Reason::Undecodable, reader.position))),
        (Ok(()), Some(_)) => (Frame::Dynamic(bytes), dynamic_at),
        (Ok(()), None) => (Frame::Exact(bytes), None),
    };
    let uncertainty = cause.map(|(reason, position)| Uncertainty {
        reason,
        offset: position.checked_sub(start),
        address: (!module.is_object).then_some(position),
    });
    (frame, uncertainty, reader.calls)
}

impl Reader {
    fn step(&mut self, operator: &Operator<'_>) -> wasmparser::Result<()> {
        use Operator as Op;
        match *operator {
            Op::I32Const { value } => self.operands.push(Value::Constant(value.into())),
            Op::I64Const { value } => self.operands.push(Value::Constant(value)),
            Op::LocalGet { local_index } => self.operands.push(self.local(local_index)),
            Op::LocalSet { local_index } => _ = self.set_local(local_index),
            Op::LocalTee { local_index } => {
                let value = self.set_local(local_index);
                self.operands.push(value);
            }
            Op::GlobalGet { global_index } if self.stack_pointer == Some(global_index) => {
                let depth = self.depth();
                self.operands.push(Value::Stack(Address {
                    depth,
                    alignment: STACK_ALIGNMENT,
                    is_pointer: true,
                }));
            }
            Op::GlobalSet { global_index } if self.stack_pointer == Some(global_index) => self.set_pointer(),
            Op::I32Add | Op::I64Add => self.combine(Self::add),
            Op::I32Sub | Op::I64Sub => self.combine(Self::subtract),
            Op::I32And | Op::I64And => self.combine(Self::and),
            Op::I32Mul | Op::I64Mul => self.combine(|_, _, factor| multiple_of(factor)),
            Op::I32Shl | Op::I64Shl => self.combine(|_, _, shift| match shift {
                Value::Constant(bits @ 0..32) => multiple_of(Value::Constant(1 << bits)),
                _ => Value::Unknown,
            }),
            _ => {
                self.follow_control(operator)?;
                let (taken, given) = operator.operator_arity(&NoTypes).unwrap_or((u32::MAX, 0));
                self.operands.truncate(self.operands.len().saturating_sub(taken as usize));
                self.operands.extend((0..given).map(|_| Value::Unknown));
            }
        }
        Ok(())
    }

    fn follow_control(&mut self, operator: &Operator<'_>) -> wasmparser::Result<()> {
        use Operator as Op;
        match *operator {
            Op::Block { .. } | Op::Try { .. } => self.open(FrameKind::Block),
            Op::Loop { .. } => self.open(FrameKind::Loop),
            Op::If { .. } => self.open(FrameKind::If),
            Op::TryTable { ref try_table } => {
                for catch in &try_table.catches {
                    let (Catch::One { label, .. }
                    | Catch::OneRef { label, .. }
                    | Catch::All { label }
                    | Catch::AllRef { label }) = *catch;
                    self.branch(label);
                }
                self.open(FrameKind::Block);
            }
            Op::Else | Op::Catch { .. } | Op::CatchAll => self.start_other_arm(),
            Op::End | Op::Delegate { .. } => self.close(),
            Op::BrIf { relative_depth }
            | Op::BrOnNull { relative_depth }
            | Op::BrOnNonNull { relative_depth }
            | Op::BrOnCast { relative_depth, .. }
            | Op::BrOnCastFail { relative_depth, .. } => self.branch(relative_depth),
            Op::Br { relative_depth } => {
                self.branch(relative_depth);
                self.path = None;
            }
            Op::BrTable { ref targets } => {
                for label in targets.targets().chain([Ok(targets.default())]) {
                    self.branch(label?);
                }
                self.path = None;
            }
            Op::Return | Op::Unreachable | Op::Throw { .. } | Op::ThrowRef | Op::Rethrow { .. } => {
                self.path = None
            }
            Op::Call { function_index } => self.call(Target::Function(function_index), false),
            Op::CallIndirect { type_index, .. } | Op::CallRef { type_index } => {
                self.call(Target::OfType(type_index), false)
            }
            Op::ReturnCall { function_index } => self.call(Target::Function(function_index), true),
            Op::ReturnCallIndirect { type_index, .. } | Op::ReturnCallRef { type_index } => {
                self.call(Target::OfType(type_index), true)
            }
            _ => {}
        }
        Ok(())
    }

    fn open(&mut self, kind: FrameKind) {
        if kind == FrameKind::Loop {
            self.recent_locals.clear();
        }
        self.blocks.push(Block { kind, at_start: self.path.clone(), at_end: None });
    }

    fn start_other_arm(&mut self) {
        self.branch(0);
        self.recent_locals.clear();
        if let Some(block) = self.blocks.last_mut() {
            block.kind = FrameKind::Else;
            self.path = block.at_start.clone();
        }
    }

    fn close(&mut self) {
        self.recent_locals.clear();
        let Some(block) = self.blocks.pop() else { return };
        join(&mut self.path, block.at_end.as_ref());
        join(&mut self.path, block.at_start.as_ref().filter(|_| block.kind == FrameKind::If));
    }

    fn branch(&mut self, label: u32) {
        let Some(block) = self.blocks.iter_mut().rev().nth(label as usize) else { return };
        if block.kind != FrameKind::Loop {
            join(&mut block.at_end, self.path.as_ref());
        } else if let (Some(before), Some(now)) = (&block.at_start, &self.path)
            && now.depth > before.depth
        {
            self.dynamic_at.get_or_insert((Reason::UnequalDepths, self.position));
        }
    }

    fn call(&mut self, callee: Target, is_tail: bool) {
        self.calls.push(CallSite {
            callee,
            depth: Bytes::of_depth(self.depth()),
            is_tail,
            position: self.position,
        });
        self.path.take_if(|_| is_tail);
    }

    fn depth(&self) -> i64 {
        self.path.as_ref().map_or(self.deepest, |path| path.depth)
    }

    fn local(&self, index: u32) -> Value {
        let address = || self.path.as_ref()?.locals.get(&index).copied().map(Value::Stack);
        self.recent_locals.get(&index).copied().or_else(address).unwrap_or_default()
    }

    fn set_local(&mut self, index: u32) -> Value {
        let value = self.operands.pop().unwrap_or_default();
        self.recent_locals.insert(index, value);
        if let Some(Path { locals, .. }) = &mut self.path {
            match value {
                Value::Stack(address) if locals.len() < MOST_ADDRESS_LOCALS => locals.insert(index, address),
                _ => locals.remove(&index),
            };
        }
        value
    }

    fn set_pointer(&mut self) {
        let value = self.operands.pop();
        let Some(path) = &mut self.path else { return };
        self.writes_pointer = true;
        match value {
            Some(Value::Stack(address)) => path.depth = address.depth,
            Some(Value::Raised(bytes)) if bytes == path.depth => path.depth = 0,
            _ => _ = self.dynamic_at.get_or_insert((Reason::RunTimeValue, self.position)),
        }
        self.deepest = self.deepest.max(path.depth);
    }

    fn combine(&mut self, operation: impl Fn(&mut Self, Value, Value) -> Value) {
        let [right, left] = [(); 2].map(|()| self.operands.pop().unwrap_or_default());
        let result = operation(self, left, right);
        self.operands.push(result);
    }

    fn add(&mut self, left: Value, right: Value) -> Value {
        match (left, right) {
            (Value::Stack(address), Value::Constant(bytes))
            | (Value::Constant(bytes), Value::Stack(address)) => {
                self.lower(address, bytes.saturating_neg(), address.is_pointer)
            }
            (Value::Unknown, Value::Constant(bytes @ 1..)) => Value::Raised(bytes),
            _ => Value::Unknown,
        }
    }

    fn subtract(&mut self, left: Value, right: Value) -> Value {
        match (left, right) {
            (Value::Stack(address), Value::Constant(bytes)) => {
                self.lower(address, bytes, address.is_pointer || bytes % STACK_ALIGNMENT == 0)
            }
            (_, Value::Constant(bytes)) => self.add(left, Value::Constant(bytes.saturating_neg())),
            (Value::Stack(address), size) => {
                if address.is_pointer || (size == Value::AlignedSize && address.depth >= self.deepest) {
                    self.subtracts_size_at.get_or_insert(self.position);
                }
                Value::Unknown
            }
            _ => Value::Unknown,
        }
    }

    fn and(&mut self, left: Value, right: Value) -> Value {
        match (left, right) {
            (Value::Stack(address), Value::Constant(mask @ -0x4000_0000..0))
                if mask.unsigned_abs().is_power_of_two() =>
            {
                let alignment = address.alignment.max(-mask);
                let is_frame = address.alignment >= STACK_ALIGNMENT;
                let depth = address.depth.saturating_add(alignment - address.alignment);
                self.lower(Address { depth, alignment, is_pointer: false }, 0, is_frame)
            }
            _ => multiple_of(right),
        }
    }

    /// Moves an address down. It deepens the frame only if `is_frame`, since an address such as `buffer - 1`
    /// can point below the frame without being used.
    fn lower(&mut self, address: Address, bytes: i64, is_frame: bool) -> Value {
        let depth = address.depth.saturating_add(bytes);
        if is_frame {
            self.deepest = self.deepest.max(depth);
        }
        let alignment = 1 << (address.alignment | bytes).trailing_zeros();
        Value::Stack(Address { depth, alignment, is_pointer: false })
    }
}

fn multiple_of(factor: Value) -> Value {
    match factor {
        Value::Constant(factor) if factor % STACK_ALIGNMENT == 0 => Value::AlignedSize,
        _ => Value::Unknown,
    }
}

fn join(path: &mut Option<Path>, other: Option<&Path>) {
    match (path.as_mut(), other) {
        (Some(path), Some(other)) => {
            path.depth = path.depth.max(other.depth);
            path.locals.retain(|index, address| other.locals.get(index) == Some(address));
        }
        (None, _) => *path = other.cloned(),
        (Some(_), None) => {}
    }
}

/// Knows no types, so a call or a branch empties the operand stack. No compiler keeps an operand of the
/// prologue across one.
struct NoTypes;

impl ModuleArity for NoTypes {
    fn sub_type_at(&self, _: u32) -> Option<&SubType> {
        None
    }
    fn tag_type_arity(&self, _: u32) -> Option<(u32, u32)> {
        None
    }
    fn type_index_of_function(&self, _: u32) -> Option<u32> {
        None
    }
    fn func_type_of_cont_type(&self, _: &ContType) -> Option<&FuncType> {
        None
    }
    fn sub_type_of_ref_type(&self, _: &RefType) -> Option<&SubType> {
        None
    }
    fn control_stack_height(&self) -> u32 {
        0
    }
    fn label_block(&self, _: u32) -> Option<(BlockType, FrameKind)> {
        None
    }
}
