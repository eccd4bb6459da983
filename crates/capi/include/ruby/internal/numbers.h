/* Numbers, and C's types for them. */

#define FIXNUM_MAX (LONG_MAX / 2)
#define FIXNUM_MIN (LONG_MIN / 2)
#define FIXNUM_FLAG 1
#define POSFIXABLE(number) ((number) < FIXNUM_MAX + 1)
#define NEGFIXABLE(number) ((number) >= FIXNUM_MIN)
#define FIXABLE(number) (POSFIXABLE(number) && NEGFIXABLE(number))
#define INT2FIX(number) ((VALUE)(long)(number) << 1 | 1)

RUTILE_INLINE long FIX2LONG(VALUE number) { return (long)number >> 1; }
RUTILE_INLINE VALUE LONG2NUM(long number) { return FIXABLE(number) ? INT2FIX(number) : rb_int2inum(number); }
RUTILE_INLINE VALUE ULONG2NUM(unsigned long number) { return number <= FIXNUM_MAX ? INT2FIX(number) : rb_uint2inum(number); }
RUTILE_INLINE VALUE INT2NUM(int number) { return INT2FIX(number); }
RUTILE_INLINE VALUE UINT2NUM(unsigned int number) { return INT2FIX(number); }
RUTILE_INLINE long NUM2LONG(VALUE number) { return FIXNUM_P(number) ? FIX2LONG(number) : rb_num2long(number); }
RUTILE_INLINE long long NUM2LL(VALUE number) { return FIXNUM_P(number) ? FIX2LONG(number) : rb_num2ll(number); }
RUTILE_INLINE unsigned long NUM2ULONG(VALUE number) { return FIXNUM_P(number) ? (unsigned long)FIX2LONG(number) : rb_num2ulong(number); }
RUTILE_INLINE unsigned long long NUM2ULL(VALUE number) { return FIXNUM_P(number) ? (unsigned long)FIX2LONG(number) : rb_num2ull(number); }
RUTILE_INLINE int NUM2INT(VALUE number) { return (int)(FIXNUM_P(number) && FIX2LONG(number) == (int)FIX2LONG(number) ? FIX2LONG(number) : rb_num2int(number)); }
RUTILE_INLINE unsigned int NUM2UINT(VALUE number) { return (unsigned int)(FIXNUM_P(number) && number >> 33 == 0 ? number >> 1 : rb_num2uint(number)); }
RUTILE_INLINE int rb_long2int(long number) { return number == (int)number ? (int)number : (int)rb_num2int(LONG2NUM(number)); }
RUTILE_INLINE char NUM2CHR(VALUE value) {
    bool is_text = RB_TYPE_P(value, T_STRING) && RUTILE_FIELD(long, value, STRING_LEN) > 0;
    return is_text ? *RUTILE_FIELD(char *, value, STRING_BYTES) : (char)(NUM2INT(value) & 0xff);
}

RUTILE_INLINE VALUE rb_float_new(double number) {
    VALUE bits;
    memcpy(&bits, &number, sizeof bits);
    bits += RUTILE_FLOAT_BIAS;
    bits = bits << 4 | bits >> 60;
    return RB_FLONUM_P(bits) ? bits : rb_float_new_in_heap(number);
}

RUTILE_INLINE double rb_float_value(VALUE value) {
    VALUE bits = RB_FLONUM_P(value) ? (value >> 4 | value << 60) - RUTILE_FLOAT_BIAS : RUTILE_FIELD(VALUE, value, CONTENTS);
    double number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

RUTILE_INLINE double NUM2DBL(VALUE number) { return RB_FLONUM_P(number) ? rb_float_value(number) : rb_num2dbl(number); }

#define FIX2ULONG(number) ((unsigned long)FIX2LONG(number))
#define CHR2FIX(character) INT2FIX((character) & 0xff)
#define ST2FIX(code) INT2FIX((long)((VALUE)(code) << 1) >> 1)
#define RBIGNUM_NEGATIVE_P(number) (rutile_is_negative(number) != 0)
#define RBIGNUM_POSITIVE_P(number) (!rutile_is_negative(number))
#define RBIGNUM_SIGN RBIGNUM_POSITIVE_P

#define INTEGER_PACK_MSWORD_FIRST 0x01
#define INTEGER_PACK_LSWORD_FIRST 0x02
#define INTEGER_PACK_MSBYTE_FIRST 0x10
#define INTEGER_PACK_LSBYTE_FIRST 0x20
#define INTEGER_PACK_NATIVE_BYTE_ORDER 0x40
#define INTEGER_PACK_2COMP 0x80
#define INTEGER_PACK_FORCE_BIGNUM 0x100
#define INTEGER_PACK_NEGATIVE 0x200
#define INTEGER_PACK_LITTLE_ENDIAN (INTEGER_PACK_LSWORD_FIRST | INTEGER_PACK_LSBYTE_FIRST)
#define INTEGER_PACK_BIG_ENDIAN (INTEGER_PACK_MSWORD_FIRST | INTEGER_PACK_MSBYTE_FIRST)

#define rb_Rational1(numerator) rb_Rational((numerator), INT2FIX(1))
#define rb_Complex1(real) rb_Complex((real), INT2FIX(0))
#define rb_complex_new1(real) rb_complex_new((real), INT2FIX(0))

/* Other names for the above. */
#define LONG2FIX INT2FIX
#define RB_INT2FIX INT2FIX
#define RB_LONG2FIX INT2FIX
#define RB_FIX2LONG FIX2LONG
#define rb_fix2long FIX2LONG
#define RB_FIX2ULONG FIX2ULONG
#define RB_FIXABLE FIXABLE
#define RB_POSFIXABLE POSFIXABLE
#define RB_NEGFIXABLE NEGFIXABLE
#define RUBY_FIXNUM_MAX FIXNUM_MAX
#define RUBY_FIXNUM_MIN FIXNUM_MIN
#define RB_LONG2NUM LONG2NUM
#define LL2NUM LONG2NUM
#define RB_LL2NUM LONG2NUM
#define SSIZET2NUM LONG2NUM
#define RB_SSIZE2NUM LONG2NUM
#define OFFT2NUM LONG2NUM
#define TIMET2NUM LONG2NUM
#define rb_ll2inum LONG2NUM
#define rb_int2big LONG2NUM
#define rb_int_new LONG2NUM
#define RB_ULONG2NUM ULONG2NUM
#define ULL2NUM ULONG2NUM
#define RB_ULL2NUM ULONG2NUM
#define SIZET2NUM ULONG2NUM
#define RB_SIZE2NUM ULONG2NUM
#define rb_ull2inum ULONG2NUM
#define rb_uint2big ULONG2NUM
#define rb_uint_new ULONG2NUM
#define RB_INT2NUM INT2NUM
#define PIDT2NUM INT2NUM
#define RB_UINT2NUM UINT2NUM
#define UIDT2NUM UINT2NUM
#define GIDT2NUM UINT2NUM
#define MODET2NUM UINT2NUM
#define RB_NUM2LONG NUM2LONG
#define NUM2SSIZET NUM2LONG
#define RB_NUM2SSIZE NUM2LONG
#define NUM2OFFT NUM2LONG
#define NUM2TIMET NUM2LONG
#define rb_big2long NUM2LONG
#define RB_NUM2ULONG NUM2ULONG
#define NUM2SIZET NUM2ULONG
#define RB_NUM2SIZE NUM2ULONG
#define rb_big2ulong NUM2ULONG
#define RB_NUM2LL NUM2LL
#define rb_big2ll NUM2LL
#define RB_NUM2ULL NUM2ULL
#define rb_big2ull NUM2ULL
#define RB_NUM2INT NUM2INT
#define FIX2INT NUM2INT
#define RB_FIX2INT NUM2INT
#define NUM2PIDT NUM2INT
#define rb_fix2int NUM2INT
#define RB_NUM2UINT NUM2UINT
#define FIX2UINT NUM2UINT
#define RB_FIX2UINT NUM2UINT
#define NUM2UIDT NUM2UINT
#define NUM2GIDT NUM2UINT
#define NUM2MODET NUM2UINT
#define NUM2SHORT rb_num2short
#define RB_NUM2SHORT rb_num2short
#define FIX2SHORT rb_num2short
#define NUM2USHORT rb_num2ushort
#define RB_NUM2USHORT rb_num2ushort
#define RB_NUM2CHR NUM2CHR
#define RB_CHR2FIX CHR2FIX
#define RB_ST2FIX ST2FIX
#define DBL2NUM rb_float_new
#define RFLOAT_VALUE rb_float_value
#define rb_Rational2 rb_Rational
#define rb_rational_new rb_Rational
#define rb_rational_new2 rb_Rational
#define rb_rational_raw rb_Rational
#define rb_rational_raw2 rb_Rational
#define rb_rational_new1 rb_Rational1
#define rb_rational_raw1 rb_Rational1
#define rb_Complex2 rb_Complex
#define rb_complex_new2 rb_complex_new
#define rb_complex_raw rb_complex_new
