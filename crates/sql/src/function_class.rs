//! What is known about DuckDB's functions, beyond whether they may be called.
//!
//! A test holds these lists to the engine, so that an upgrade cannot add a volatile function or an
//! aggregate that nobody has classed.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FunctionClass {
    /// The result differs from call to call, or from day to day.
    Volatile,
    /// A keyword that reads the clock, and that the parser takes for a column.
    ClockKeyword,
    /// An aggregate that depends on the order of its rows in a way that no `ORDER BY` settles.
    Approximate,
    /// A floating-point aggregate whose rounding error has no simple bound.
    IllConditioned,
    /// A function whose last digits may differ between x86-64 and arm64.
    RoundsByProcessor,
    Sum,
    Mean,
    Spread,
    Entropy,
    /// An aggregate that collects its rows in a list.
    List,
    /// An aggregate that joins its rows with a separator.
    Join,
    /// An aggregate that returns any one row, unless it has an `ORDER BY`.
    AnyRow,
    /// An aggregate that returns the best row, which ties leave open.
    BestRow,
    /// An aggregate or a window function that gives the same for its rows in any order.
    OrderFree,
    /// A window function that tells tied rows apart.
    ByPosition,
    /// A function that gives the same for a list in any order.
    IgnoresListOrder,
    /// A function that makes several rows or columns of one value.
    Unnest,
    /// A function that returns NULL, or parts of its first argument.
    Slicing,
    /// A function whose result is a whole number or a boolean, whatever it is given.
    Integer,
    /// A function that gives whole numbers when it is given whole numbers.
    KeepsIntegers,
    /// A function that makes an interval, which may equal one that is spelled otherwise.
    Interval,
    /// A function that DuckDB may turn into an `IN` over its first argument.
    Membership,
    /// A function that picks from its first argument, as those of `Slicing` do. Nothing of its
    /// other arguments shows in the result.
    Picking,
    /// A function that puts its arguments into its result as they are, letter case aside.
    Assembling,
}

impl FunctionClass {
    /// Every aggregate is in one of these.
    pub(crate) const AGGREGATES: [Self; 11] = [
        Self::Approximate,
        Self::IllConditioned,
        Self::Sum,
        Self::Mean,
        Self::Spread,
        Self::Entropy,
        Self::List,
        Self::Join,
        Self::AnyRow,
        Self::BestRow,
        Self::OrderFree,
    ];

    /// The names in lower case, separated by blanks.
    pub fn names(self) -> &'static str {
        match self {
            Self::Volatile => {
                "random uuid uuidv4 uuidv7 gen_random_uuid version now today ago current_date \
                 current_localtime current_localtimestamp get_current_time get_current_timestamp \
                 transaction_timestamp"
            }
            Self::ClockKeyword => {
                "current_date current_time current_timestamp localtime localtimestamp"
            }
            Self::Approximate => {
                "approx_quantile approx_top_k reservoir_quantile lttb combine_aggr json_group_array \
                 json_group_object json_group_structure variant_group_array variant_group_object"
            }
            Self::IllConditioned => {
                "corr covar_pop covar_samp kurtosis kurtosis_pop skewness variance var_pop var_samp \
                 wavg weighted_avg geomean geometric_mean product regr_avgx regr_avgy regr_count \
                 regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy"
            }
            Self::RoundsByProcessor => {
                "cbrt gamma lgamma <-> <=> array_cosine_distance array_cosine_similarity \
                 array_cross_product array_distance array_dot_product array_inner_product \
                 array_negative_dot_product array_negative_inner_product list_cosine_distance \
                 list_cosine_similarity list_distance list_dot_product list_inner_product \
                 list_negative_dot_product list_negative_inner_product"
            }
            Self::Sum => "sum fsum kahan_sum sumkahan",
            Self::Mean => "avg mean favg",
            Self::Spread => "stddev stddev_pop stddev_samp sem",
            Self::Entropy => "entropy",
            Self::List => "list array_agg",
            Self::Join => "string_agg group_concat listagg",
            Self::AnyRow => "any_value arbitrary first last",
            Self::BestRow => {
                "mode arg_max arg_min argmax argmin max_by min_by arg_max_null arg_min_null \
                 arg_max_nulls_last arg_min_nulls_last"
            }
            Self::OrderFree => {
                "approx_count_distinct bit_and bit_or bit_xor bitstring_agg bool_and bool_or count \
                 count_if count_star countif cume_dist decimal_average dense_rank histogram \
                 histogram_exact mad max median min percent_rank quantile quantile_cont \
                 quantile_disc rank rank_dense sum_no_overflow"
            }
            Self::ByPosition => "row_number ntile lag lead first_value last_value nth_value fill",
            Self::IgnoresListOrder => {
                "list_sort array_sort list_reverse_sort array_reverse_sort len length array_length \
                 list_unique array_unique list_contains list_has list_min list_max"
            }
            Self::Unnest => "unnest unlist",
            Self::Slicing => {
                "array_extract left list_element list_extract ltrim parse_filename regexp_extract \
                 right rtrim split str_split string_split string_to_array struct_extract \
                 substr substring trim"
            }
            Self::Integer => {
                "array_length contains count count_if count_star countif date_diff datediff \
                 has_ip has_text instr len length octet_length regexp_matches strlen strpos ~~ ~~*"
            }
            Self::KeepsIntegers => "+ - * // % abs greatest if least max min nullif sum",
            Self::Interval => {
                "age normalized_interval to_centuries to_days to_decades to_hours to_microseconds \
                 to_millennia to_milliseconds to_minutes to_months to_quarters to_seconds to_weeks \
                 to_years"
            }
            Self::Picking => {
                "->> array_slice element_at field fields json_extract json_extract_path \
                 json_extract_path_text json_extract_string json_value list_filter list_slice \
                 map_extract map_extract_value nullif regexp_extract_all regexp_split_to_array \
                 regexp_split_to_table snippet split_part string_split_regex values_in view_column"
            }
            Self::Assembling => {
                "|| array_to_string array_value concat concat_ws format generate_series greatest \
                 json_array json_object lcase least list_pack list_value lower map printf range \
                 row struct_pack ucase upper"
            }
            Self::Membership => "array_contains array_has contains list_contains list_has",
        }
    }

    pub fn has(self, name: &str) -> bool {
        self.names()
            .split(' ')
            .any(|known| known.eq_ignore_ascii_case(name))
    }
}
