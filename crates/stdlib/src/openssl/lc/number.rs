//! Primes, modular arithmetic, Diffie-Hellman, and points on the named curves.

use super::{Outcome, Owned, c_text, check, ffi, text};
use num_bigint::{BigInt, Sign};
use std::ffi::c_int;
use std::ptr;

type Number = Owned<ffi::BIGNUM>;

fn number(value: &BigInt) -> Outcome<Number> {
    let (sign, bytes) = value.to_bytes_be();
    // SAFETY: see the module above.
    unsafe {
        let number = Owned::new(ffi::BN_bin2bn(bytes.as_ptr(), bytes.len(), ptr::null_mut()))?;
        ffi::BN_set_negative(number.get(), (sign == Sign::Minus).into());
        Ok(number)
    }
}

fn optional(value: Option<&BigInt>) -> Outcome<Option<Number>> {
    value.map(number).transpose()
}

/// # Safety
/// `number` is live, and not negative.
unsafe fn value(number: *const ffi::BIGNUM) -> BigInt {
    // SAFETY: it writes as many bytes as it has said.
    unsafe {
        let mut bytes = vec![0; ffi::BN_num_bytes(number) as usize];
        ffi::BN_bn2bin(number, bytes.as_mut_ptr());
        BigInt::from_bytes_be(Sign::Plus, &bytes)
    }
}

/// `work` gets the place for its result, and scratch space.
fn compute(work: impl FnOnce(*mut ffi::BIGNUM, *mut ffi::BN_CTX) -> c_int) -> Outcome<BigInt> {
    // SAFETY: see the module above.
    unsafe {
        let (result, scratch) = (Owned::new(ffi::BN_new())?, Owned::new(ffi::BN_CTX_new())?);
        check(work(result.get(), scratch.get())).map(|()| value(result.get()))
    }
}

pub fn is_prime(candidate: &BigInt) -> Outcome<bool> {
    // SAFETY: see the module above.
    let answer = unsafe {
        ffi::BN_is_prime_ex(
            number(candidate)?.get(),
            ffi::BN_prime_checks_for_validation,
            ptr::null_mut(),
            ptr::null_mut(),
        )
    };
    check(answer + 1).map(|()| answer == 1)
}

/// With a `step`, the prime leaves `remainder` when it is divided by that.
pub fn generate_prime(
    bits: c_int,
    is_safe: bool,
    step: Option<&BigInt>,
    remainder: Option<&BigInt>,
) -> Outcome<BigInt> {
    let (step, remainder) = (optional(step)?, optional(remainder)?);
    // SAFETY: see the module above.
    compute(|prime, _| unsafe {
        ffi::BN_generate_prime_ex(
            prime,
            bits,
            is_safe.into(),
            super::or_null(&step),
            super::or_null(&remainder),
            ptr::null_mut(),
        )
    })
}

/// The base is below the modulus. With an odd modulus, the time taken does not depend on the exponent's bits.
pub fn power(base: &BigInt, exponent: &BigInt, modulus: &BigInt) -> Outcome<BigInt> {
    let (is_odd, base, exponent, modulus) = (modulus.bit(0), number(base)?, number(exponent)?, number(modulus)?);
    // SAFETY: see the module above.
    compute(|result, scratch| unsafe {
        if is_odd {
            ffi::BN_mod_exp_mont_consttime(result, base.get(), exponent.get(), modulus.get(), scratch, ptr::null())
        } else {
            ffi::BN_mod_exp(result, base.get(), exponent.get(), modulus.get(), scratch)
        }
    })
}

pub fn inverse(value: &BigInt, modulus: &BigInt) -> Outcome<BigInt> {
    let (value, modulus) = (number(value)?, number(modulus)?);
    // SAFETY: see the module above.
    compute(|result, scratch| {
        (!unsafe { ffi::BN_mod_inverse(result, value.get(), modulus.get(), scratch) }.is_null()).into()
    })
}

pub fn square_root(value: &BigInt, prime: &BigInt) -> Outcome<BigInt> {
    let (value, prime) = (number(value)?, number(prime)?);
    // SAFETY: see the module above.
    compute(|result, scratch| {
        (!unsafe { ffi::BN_mod_sqrt(result, value.get(), prime.get(), scratch) }.is_null()).into()
    })
}

/// A group for Diffie-Hellman.
pub struct Field(Owned<ffi::DH>);

impl Field {
    pub fn new(prime: &BigInt, order: Option<&BigInt>, generator: &BigInt) -> Outcome<Self> {
        let (prime, order, generator) = (number(prime)?, optional(order)?, number(generator)?);
        // SAFETY: it takes the numbers over, and fails only for a null prime or generator.
        unsafe {
            let field = Owned::new(ffi::DH_new())?;
            check(ffi::DH_set0_pqg(
                field.get(),
                prime.release(),
                order.map_or(ptr::null_mut(), Owned::release),
                generator.release(),
            ))?;
            Ok(Self(field))
        }
    }

    pub fn generate_prime(bits: c_int, generator: c_int) -> Outcome<BigInt> {
        // SAFETY: see the module above.
        unsafe {
            let field = Owned::new(ffi::DH_new())?;
            check(ffi::DH_generate_parameters_ex(field.get(), bits, generator, ptr::null_mut()))?;
            Ok(value(ffi::DH_get0_p(field.get())))
        }
    }

    pub fn is_sound(&self) -> Outcome<bool> {
        let mut faults = 0;
        // SAFETY: see the module above.
        check(unsafe { ffi::DH_check(self.0.get(), &mut faults) }).map(|()| faults == 0)
    }

    /// A private and a public key.
    pub fn generate_key(self) -> Outcome<[BigInt; 2]> {
        // SAFETY: see the module above.
        unsafe {
            check(ffi::DH_generate_key(self.0.get()))?;
            Ok([value(ffi::DH_get0_priv_key(self.0.get())), value(ffi::DH_get0_pub_key(self.0.get()))])
        }
    }

    pub fn shared_secret(self, own: &BigInt, peer: &BigInt) -> Outcome<Vec<u8>> {
        // SAFETY: it takes the private key over. A secret is no longer than the prime.
        unsafe {
            check(ffi::DH_set0_key(self.0.get(), ptr::null_mut(), number(own)?.release()))?;
            let mut secret = vec![0; ffi::DH_size(self.0.get()) as usize];
            let len = ffi::DH_compute_key(secret.as_mut_ptr(), number(peer)?.get(), self.0.get());
            check(len)?;
            secret.truncate(len as usize);
            Ok(secret)
        }
    }
}

/// A point is given and taken as its octets, and the one at infinity is a single 0.
pub struct Curve(Owned<ffi::EC_GROUP>);

type Point = Owned<ffi::EC_POINT>;

impl Curve {
    /// Each one's short name and description.
    pub fn all() -> Vec<[String; 2]> {
        // SAFETY: it fills in no more than it is told, with constants.
        unsafe {
            let count = ffi::EC_get_builtin_curves(ptr::null_mut(), 0);
            let mut curves = vec![ffi::EC_builtin_curve { nid: 0, comment: ptr::null() }; count];
            ffi::EC_get_builtin_curves(curves.as_mut_ptr(), count);
            curves
                .iter()
                .map(|it| [ffi::OBJ_nid2sn(it.nid), it.comment].map(|it| text(it).unwrap_or_default()))
                .collect()
        }
    }

    pub fn named(name: &[u8]) -> Outcome<Self> {
        // SAFETY: see the module above.
        unsafe { Owned::new(ffi::EC_GROUP_new_by_curve_name(ffi::OBJ_sn2nid(c_text(name)?.as_ptr()))) }.map(Self)
    }

    /// The bits of a coordinate, and the order of the generator.
    pub fn size(&self) -> (u32, BigInt) {
        // SAFETY: see the module above.
        unsafe { (ffi::EC_GROUP_get_degree(self.0.get()), value(ffi::EC_GROUP_get0_order(self.0.get()))) }
    }

    /// `work` fills the point in.
    fn point(&self, work: impl FnOnce(*mut ffi::EC_POINT) -> c_int) -> Outcome<Point> {
        // SAFETY: see the module above.
        let point = unsafe { Owned::new(ffi::EC_POINT_new(self.0.get())) }?;
        check(work(point.get())).map(|()| point)
    }

    fn read(&self, octets: &[u8]) -> Outcome<Point> {
        // SAFETY: see the module above.
        self.point(|point| unsafe {
            match octets {
                [0] => ffi::EC_POINT_set_to_infinity(self.0.get(), point),
                _ => ffi::EC_POINT_oct2point(self.0.get(), point, octets.as_ptr(), octets.len(), ptr::null_mut()),
            }
        })
    }

    fn write(&self, point: &Point) -> Outcome<Vec<u8>> {
        let (mut octets, form) = (
            vec![0; 1 + 2 * self.size().0.div_ceil(8) as usize],
            ffi::point_conversion_form_t::POINT_CONVERSION_UNCOMPRESSED,
        );
        // SAFETY: see the module above.
        unsafe {
            if ffi::EC_POINT_is_at_infinity(self.0.get(), point.get()) == 1 {
                return Ok(vec![0]);
            }
            let len = ffi::EC_POINT_point2oct(
                self.0.get(),
                point.get(),
                form,
                octets.as_mut_ptr(),
                octets.len(),
                ptr::null_mut(),
            );
            check(len as c_int).map(|()| octets)
        }
    }

    /// Refuses a point that is not on the curve.
    pub fn uncompressed(&self, octets: &[u8]) -> Outcome<Vec<u8>> {
        self.write(&self.read(octets)?)
    }

    pub fn add(&self, one: &[u8], other: &[u8]) -> Outcome<Vec<u8>> {
        let (one, other) = (self.read(one)?, self.read(other)?);
        // SAFETY: see the module above.
        self.write(
            &self.point(|sum| unsafe {
                ffi::EC_POINT_add(self.0.get(), sum, one.get(), other.get(), ptr::null_mut())
            })?,
        )
    }

    /// With no point, it multiplies the generator.
    pub fn multiply(&self, octets: Option<&[u8]>, factor: &BigInt) -> Outcome<Vec<u8>> {
        let (point, factor, none) = (octets.map(|octets| self.read(octets)).transpose()?, number(factor)?, ptr::null());
        // SAFETY: see the module above.
        self.write(&self.point(|product| unsafe {
            match &point {
                Some(point) => {
                    ffi::EC_POINT_mul(self.0.get(), product, none, point.get(), factor.get(), ptr::null_mut())
                }
                None => ffi::EC_POINT_mul(self.0.get(), product, factor.get(), ptr::null(), none, ptr::null_mut()),
            }
        })?)
    }
}
