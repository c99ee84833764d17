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
}

impl FunctionClass {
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
        }
    }

    pub fn has(self, name: &str) -> bool {
        self.names()
            .split(' ')
            .any(|known| known.eq_ignore_ascii_case(name))
    }
}
