require "rbconfig"

# The sizes and ranges of C's types.
module RbConfig
  sizes = { "char" => "c", "short" => "s!", "int" => "i!", "long" => "l!", "long long" => "q!", "void*" => "J",
            "size_t" => "J", "ssize_t" => "j", "ptrdiff_t" => "j", "intptr_t" => "j", "uintptr_t" => "J", "intmax_t" => "q",
            "off_t" => "q", "time_t" => "q", "float" => "f", "double" => "d", "wchar_t" => "l" }
  SIZEOF = sizes.transform_values { |directive| [0].pack(directive).bytesize }
  [8, 16, 32, 64].each { |bits| SIZEOF["int#{bits}_t"] = SIZEOF["uint#{bits}_t"] = bits / 8 }
  SIZEOF.freeze

  LIMITS = { "FIXNUM_MAX" => (2**62) - 1, "FIXNUM_MIN" => -(2**62) }
  integers = { "CHAR" => "char", "SHRT" => "short", "INT" => "int", "LONG" => "long", "LLONG" => "long long" }
  %w[INT8 INT16 INT32 INT64 INTMAX INTPTR].each { |name| integers[name] = "#{name.downcase}_t" }
  integers.each do |name, type|
    half = 2**((8 * SIZEOF[type]) - 1)
    LIMITS.update("#{name}_MAX" => half - 1, "#{name}_MIN" => -half, "U#{name}_MAX" => (2 * half) - 1)
  end
  { "SCHAR_MAX" => "INT8_MAX", "SCHAR_MIN" => "INT8_MIN", "SIZE_MAX" => "UINTPTR_MAX", "SSIZE_MAX" => "INTPTR_MAX",
    "PTRDIFF_MAX" => "INTPTR_MAX", "PTRDIFF_MIN" => "INTPTR_MIN" }.each { |name, same| LIMITS[name] = LIMITS[same] }
  %i[MAX MIN EPSILON DIG MANT_DIG MIN_EXP MAX_EXP MIN_10_EXP MAX_10_EXP].each do |name|
    LIMITS["DBL_#{name}"] = Float.const_get(name)
  end
  LIMITS.freeze
end
