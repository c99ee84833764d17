//! Lists of integers. All their low bytes come first, then all their second bytes, and so on, which
//! compresses well and decodes without branches.

use std::mem;
use std::ops::{BitOrAssign, Shl};

use super::Damage;

pub(crate) fn pack_planes<T: Copy + Into<u64>>(values: &[T], packed: &mut Vec<u8>) {
    let all_bits = values.iter().fold(0, |all, &value| all | value.into());
    let width = (u64::BITS - all_bits.leading_zeros()).div_ceil(8);
    packed.push(width as u8);
    for shift in (0..width).map(|plane| 8 * plane) {
        packed.extend(values.iter().map(|&value| (value.into() >> shift) as u8));
    }
}

/// Also gives the bytes after the list. Zeros take no room, so the caller must bound `count`.
pub(crate) fn unpack_planes<T>(bytes: &[u8], count: usize) -> Result<(Vec<T>, &[u8]), Damage>
where
    T: Copy + From<u8> + Shl<usize, Output = T> + BitOrAssign,
{
    let planes = bytes.split_first().and_then(|(&width, rest)| {
        (usize::from(width) <= size_of::<T>()).then_some(())?;
        rest.split_at_checked(usize::from(width) * count)
    });
    let (planes, rest) = planes.ok_or_else(Damage::malformed)?;
    let mut values = vec![T::from(0); count];
    for (number, plane) in planes.chunks(count.max(1)).enumerate() {
        for (value, &byte) in values.iter_mut().zip(plane) {
            *value |= T::from(byte) << (8 * number);
        }
    }
    Ok((values, rest))
}

/// A column of integers is stored as differences, which are small for times and row numbers.
pub(crate) fn encode_integers(values: &[Option<i64>]) -> Vec<u8> {
    let mut previous = values.iter().find_map(|value| *value).unwrap_or(0);
    let mut packed = previous.to_le_bytes().to_vec();
    let is_null = Vec::from_iter(values.iter().map(Option::is_none));
    let zigzag = |value: &Option<i64>| {
        let value = value.unwrap_or(previous);
        let difference = value.wrapping_sub(mem::replace(&mut previous, value));
        ((difference << 1) ^ (difference >> 63)) as u64
    };
    pack_planes(&is_null, &mut packed);
    pack_planes(&Vec::from_iter(values.iter().map(zigzag)), &mut packed);
    packed
}

pub(crate) fn decode_integers(bytes: &[u8], rows: usize) -> Result<Vec<Option<i64>>, Damage> {
    let (first, rest) = bytes.split_first_chunk().ok_or_else(Damage::malformed)?;
    let (is_null, rest) = unpack_planes::<u8>(rest, rows)?;
    let (differences, []) = unpack_planes::<u64>(rest, rows)? else {
        return Err(Damage::malformed());
    };
    let mut value = i64::from_le_bytes(*first);
    let next = |(zigzag, is_null): (u64, u8)| {
        value = value.wrapping_add((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64));
        (is_null == 0).then_some(value)
    };
    Ok(differences.into_iter().zip(is_null).map(next).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_keep_nulls_and_extremes() {
        let (most, least) = (Some(i64::MAX), Some(i64::MIN));
        let values = [None, most, least, None, Some(0), Some(-64)];
        let packed = encode_integers(&values);
        assert_eq!(decode_integers(&packed, values.len()).unwrap(), values);
        assert!(decode_integers(&packed, values.len() + 1).is_err());
        assert!(decode_integers(&packed[..packed.len() - 1], values.len()).is_err());
    }
}
