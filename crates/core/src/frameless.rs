//! The native methods that compiled code may call without writing its frames first.
//!
//! Such a call cannot run Ruby: the attempt fails, and after any failure the method is called again in the
//! usual way. So a method belongs here only if it changes nothing before the last point where it may fail,
//! never waits, and asks `Vm::require_frames` before it looks at its caller.

use rutile_vm::prelude::*;

pub fn is_frameless(owner: ClassId, name: Sym) -> bool {
    let names = match owner {
        ClassId::MATH => return true,
        ClassId::ARRAY => {
            "[] first last take drop dig values_at to_a include? == eql? <=> hash + min max sort reverse compact \
             join shift unshift push concat clear []="
        }
        ClassId::HASH => "[] []= fetch include? size empty? keys values to_a dig delete",
        ClassId::STRING => {
            "initialize size [] == eql? <=> hash + * << +@ ord chr to_s to_sym to_i to_f start_with? end_with? \
             include? index byteslice getbyte setbyte bytes upcase downcase strip encoding ascii_only? valid_encoding?"
        }
        ClassId::SYMBOL => "to_s name size <=>",
        ClassId::INTEGER => "+ - * / % ** & | ^ << >> == < <= > >= <=> div divmod fdiv gcd bit_length to_s chr",
        ClassId::FLOAT => "+ - * / % ** == < <= > >= <=> round floor ceil to_s nan? zero? finite? infinite?",
        ClassId::RANGE => "begin end exclude_end? cover? include? ===",
        ClassId::STRUCT => "initialize to_a [] == eql? hash",
        ClassId::DATA => "== eql? hash",
        ClassId::MODULE => "===",
        ClassId::NIL => "to_s",
        ClassId::KERNEL => "eql? === hash itself is_a? instance_of? frozen? respond_to? instance_variable_get",
        ClassId::PRIMITIVE => {
            "to_int to_long to_float to_str to_ary to_hash to_sym try_str try_ary try_hash to_s class_of is_a? equal? \
             compare ordering responds_to? ivar allocate builtin_method? single_valued? plain_items array_copy \
             array_concat array_index array_reset array_set array_sum array_sort_by_keys hash_begin hash_advance \
             hash_end hash_size hash_get hash_set hash_delete hash_copy hash_group hash_tally hash_set_default \
             range_covers? range_order data_plain_new condition_enlist condition_delist stock_mutex?"
        }
        _ => return false,
    };
    names.as_bytes().split(|&byte| byte == b' ').any(|known| known == name.bytes())
}
