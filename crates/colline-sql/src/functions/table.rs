//! The table itself. An entry holds for every platform unless it names some, and the first that fits a name is taken.
//!
//! `docs/measures.md` lists the functions that can be translated, and `checks/functions.py` runs them.

use super::Expects::{Lists, NumberFirst, TextAndPattern, TextFirst, Times};
use super::Gives::{Argument, Fixed, Number, Rounded, Total, Whole};
use super::InSelect::{OneValue, Rows, RowsAndColumns};
use super::Nulls::{Chosen, Skipped, Spread, SpreadFromFirst, Uncounted, Unknown};
use super::{
    Carries, Caveat, Choosers, Function, Grammar, Holds, InSelect, Keeps, Meaning, OfTable, Platforms as P, Reveals,
    Shape,
};
use super::{Translation, Writing};
use crate::DataKind::{BigInteger, Boolean, Date, Float, Integer, Text};

const MANY: usize = usize::MAX;

const fn scalar(names: &'static str) -> Function {
    Function::scalar(names)
}

const fn aggregate(names: &'static str) -> Function {
    Function::aggregate(names)
}

const fn count(names: &'static str) -> Function {
    aggregate(names).reveals(Reveals::Count).carries(Carries::Nothing)
}

const fn hash(names: &'static str) -> Function {
    scalar(names).reveals(Reveals::Hash)
}

const fn table(names: &'static str, shape: Shape, in_select: InSelect) -> Function {
    Function::table(names, shape, in_select)
}

/// A function in FROM that takes a table.
const fn of_table(
    names: &'static str,
    keeps: Keeps,
    adds: &'static [&'static str],
    reads: Option<&'static str>,
) -> Function {
    table(names, Shape::OfTable(OfTable { keeps, adds, reads }), OneValue)
}

/// An aggregate that gives a float and leaves NULLs out.
const fn statistic(names: &'static str) -> Function {
    aggregate(names).gives(Fixed(Float), Skipped)
}

const fn extreme(names: &'static str) -> Function {
    aggregate(names).means(Meaning::Extreme).gives(Argument, Skipped).carries(Carries::Value)
}

const fn time_difference(names: &'static str) -> Function {
    scalar(names).gives(Fixed(Integer), Unknown).expects(Times).carries(Carries::Nothing)
}

/// The same template for every target.
const fn same(template: &'static str) -> Translation {
    each(template, template, template)
}

const fn each(ansi: &'static str, snowflake: &'static str, databricks: &'static str) -> Translation {
    Translation::new(Writing::Template([ansi, snowflake, databricks]))
}

const fn coded(writing: Writing) -> Translation {
    Translation::new(writing)
}

const COALESCE: Translation = same("COALESCE($*)").arguments(2, MANY);
const LENGTH: Translation = each("CHAR_LENGTH($0)", "LENGTH($0)", "LENGTH($0)");
const DAYS_BETWEEN: Translation = coded(Writing::DaysBetween).arguments(2, 3);

pub(super) static FUNCTIONS: &[Function] = &[
    // Aggregates that can be translated.
    aggregate("SUM").gives(Total, Skipped).expects(NumberFirst).translated(same("SUM($0)").with_distinct()),
    extreme("MIN").translated(same("MIN($0)").with_distinct().unless(Caveat::Collation)),
    extreme("MAX").translated(same("MAX($0)").with_distinct().unless(Caveat::Collation)),
    statistic("AVG").expects(NumberFirst).translated(same("AVG($0)").with_distinct().unless(Caveat::IntegerOfIntegers)),
    statistic("MEAN").translated(same("AVG($0)")),
    statistic("STDDEV").expects(NumberFirst).translated(same("STDDEV_SAMP($0)").unless(Caveat::OfPopulation)),
    statistic("STDDEV_SAMP STDEV").translated(same("STDDEV_SAMP($0)")),
    statistic("STDDEV_POP STDEVP").translated(same("STDDEV_POP($0)")),
    statistic("VARIANCE").translated(same("VAR_SAMP($0)").unless(Caveat::OfPopulation)),
    statistic("VAR_SAMP").translated(same("VAR_SAMP($0)")),
    statistic("VAR_POP VARP").translated(same("VAR_POP($0)")),
    statistic("MEDIAN").translated(
        each("PERCENTILE_CONT(0.5) WITHIN GROUP (ORDER BY $0)", "MEDIAN($0)", "MEDIAN($0)")
            .unless(Caveat::InexactMedian),
    ),
    aggregate("BOOL_OR LOGICAL_OR BOOLOR_AGG").gives(Fixed(Boolean), Skipped).translated(each(
        "(MAX(CASE WHEN $0 THEN 1 WHEN NOT #0 THEN 0 END) = 1)",
        "BOOLOR_AGG($0)",
        "BOOL_OR($0)",
    )),
    aggregate("BOOL_AND LOGICAL_AND BOOLAND_AGG EVERY").gives(Fixed(Boolean), Skipped).translated(each(
        "(MIN(CASE WHEN $0 THEN 1 WHEN NOT #0 THEN 0 END) = 1)",
        "BOOLAND_AGG($0)",
        "BOOL_AND($0)",
    )),
    // Aggregates that count.
    count("COUNT COUNT_BIG")
        .means(Meaning::CountRows)
        .gives(Fixed(BigInteger), Uncounted)
        .translated(same("COUNT($0)").with_distinct()),
    count("COUNT_IF COUNTIF")
        .chooses_by(Choosers::First)
        .gives(Fixed(BigInteger), Unknown)
        .translated(coded(Writing::CountIf)),
    count("APPROX_COUNT_DISTINCT APPROX_DISTINCT REGR_COUNT COUNT_STAR"),
    count("APPROXIMATE_COUNT_DISTINCT HLL").only(&[P::SNOWFLAKE, P::REDSHIFT]),
    count("NDV").only(&[P::HIVE]),
    count("UNIQ UNIQEXACT UNIQCOMBINED UNIQCOMBINED64 UNIQHLL12 UNIQTHETA UNIQUPTO").only(&[P::CLICKHOUSE]),
    // Other aggregates.
    aggregate("MAX_BY MIN_BY ARG_MAX ARG_MIN ARGMAX ARGMIN ARG_MAX_NULL ARG_MIN_NULL").chooses_by(Choosers::Second).holds(Holds::One),
    aggregate("ARG_MAX_NULLS_LAST ARG_MIN_NULLS_LAST").chooses_by(Choosers::Second),
    aggregate("ANY_VALUE ARBITRARY FIRST LAST ARRAY_CONCAT_AGG").holds(Holds::One),
aggregate("ARRAY_AGG ARRAYAGG COLLECT_LIST LIST JSON_AGG JSONB_AGG").holds(Holds::Array),
aggregate("ANYLAST").holds(Holds::One).only(&[P::CLICKHOUSE]),
aggregate("GROUPARRAY").holds(Holds::Array).only(&[P::CLICKHOUSE]),
aggregate("JSON_OBJECTAGG").grammar(Grammar::JsonKeys),
    aggregate(
        "MODE TOTAL PRODUCT TRY_SUM TRY_AVG FSUM FAVG KAHAN_SUM WEIGHTED_AVG GEOMEAN
         GEOMETRIC_MEAN ENTROPY MAD SEM RATIO_TO_REPORT",
    ),
    aggregate(
        "BIT_AND BIT_OR BIT_XOR BITAND_AGG BITOR_AGG BITXOR_AGG BIT_AND_AGG BIT_OR_AGG BIT_XOR_AGG BITWISE_AND_AGG
         BITWISE_OR_AGG BITWISE_XOR_AGG BOOLXOR_AGG BOOLEAN_AND_AGG BOOLEAN_OR_AGG BITSTRING_AGG BITMAP_CONSTRUCT_AGG
         BITMAP_OR_AGG BITMAP_AND_AGG",
    ),
    aggregate(
        "ARRAY_UNION_AGG ARRAY_UNIQUE_AGG STRING_AGG LISTAGG GROUP_CONCAT WM_CONCAT
         COLLECT COLLECT_SET SET_AGG SET_UNION MAP_AGG MULTIMAP_AGG MAP_UNION MAP_UNION_SUM
         OBJECT_AGG REDUCE_AGG RANGE_AGG RANGE_INTERSECT_AGG XMLAGG SYS_XMLAGG FOR_XML FOR_JSON",
    ),
    aggregate(
        "JSON_AGG_STRICT JSONB_AGG_STRICT JSON_OBJECT_AGG JSONB_OBJECT_AGG JSON_OBJECT_AGG_STRICT
         JSONB_OBJECT_AGG_STRICT JSON_OBJECT_AGG_UNIQUE JSONB_OBJECT_AGG_UNIQUE JSON_ARRAYAGG JSON_GROUP_ARRAY
         JSON_GROUP_OBJECT JSONB_GROUP_ARRAY JSONB_GROUP_OBJECT JSON_GROUP_STRUCTURE SCHEMA_OF_JSON_AGG
         SCHEMA_OF_VARIANT_AGG VARIANT_GROUP_OBJECT",
    ),
    aggregate(
        "VAR VARIANCE_POP VARIANCE_SAMP STD CORR CORR_S CORR_K COVAR_POP COVAR_SAMP SKEW SKEWNESS SKEWNESS_POP
         SKEWNESS_SAMP KURTOSIS KURTOSIS_POP KURTOSIS_SAMP REGR_AVGX REGR_AVGY REGR_INTERCEPT REGR_R2 REGR_SLOPE
         REGR_SXX REGR_SXY REGR_SYY STATS_MODE STATS_BINOMIAL_TEST STATS_CROSSTAB STATS_F_TEST STATS_KS_TEST
         STATS_MW_TEST STATS_ONE_WAY_ANOVA STATS_T_TEST_ONE STATS_T_TEST_PAIRED STATS_T_TEST_INDEP STATS_T_TEST_INDEPU
         STATS_WSR_TEST",
    ),
    aggregate(
        "PERCENTILE PERCENTILE_CONT PERCENTILE_DISC PERCENTILE_APPROX QUANTILE QUANTILE_CONT QUANTILE_DISC
         RESERVOIR_QUANTILE HISTOGRAM HISTOGRAM_EXACT HISTOGRAM_NUMERIC NUMERIC_HISTOGRAM",
    ),
    aggregate(
        "APPROX_PERCENTILE APPROX_PERCENTILE_CONT APPROX_PERCENTILE_DISC APPROX_PERCENTILE_ACCUMULATE
         APPROX_PERCENTILE_COMBINE APPROX_PERCENTILE_AGG APPROX_PERCENTILE_DETAIL APPROX_QUANTILE APPROX_QUANTILES
         APPROX_MEDIAN APPROX_TOP_K APPROX_TOP_K_ACCUMULATE APPROX_TOP_K_COMBINE APPROX_TOP_COUNT APPROX_TOP_SUM
         APPROX_MOST_FREQUENT APPROX_SET APPROX_COUNT APPROX_SUM APPROX_RANK APPROX_COUNT_DISTINCT_AGG
         APPROX_COUNT_DISTINCT_DETAIL HLL_ACCUMULATE HLL_COMBINE HLL_CREATE_SKETCH HLL_SKETCH_AGG HLL_UNION_AGG
         HLL_ADD_AGG HLL_COUNT.INIT HLL_COUNT.MERGE HLL_COUNT.MERGE_PARTIAL COUNT_MIN_SKETCH QDIGEST_AGG TDIGEST_AGG
         BLOOM_FILTER_AGG MINHASH MINHASH_COMBINE APPROXIMATE_SIMILARITY APPROXIMATE_JACCARD_INDEX",
    ),
    aggregate(
        "ST_UNION_AGG ST_CENTROID_AGG ST_INTERSECTION_AGG ST_ENVELOPE_AGG ST_EXTENT_AGG CONVEX_HULL_AGG
         GEOMETRY_UNION_AGG AI_AGG AI_SUMMARIZE_AGG",
    ),
    aggregate(
        "ANYHEAVY AVGWEIGHTED SUMWITHOVERFLOW SUMKAHAN SUMCOUNT SUMMAPFILTERED SUMMAPWITHOVERFLOW DELTASUM
         VARPOP VARSAMP VARPOPSTABLE VARSAMPSTABLE STDDEVPOP STDDEVSAMP STDDEVPOPSTABLE STDDEVSAMPSTABLE COVARPOP
         COVARSAMP CORRSTABLE SKEWPOP SKEWSAMP KURTPOP KURTSAMP TOPK TOPKWEIGHTED GROUPCONCAT GROUPARRAYLAST GROUPARRAYSAMPLE GROUPARRAYSORTED GROUPARRAYINSERTAT GROUPARRAYINTERSECT GROUPARRAYMOVINGSUM
         GROUPARRAYMOVINGAVG GROUPUNIQARRAY GROUPBITAND GROUPBITOR GROUPBITXOR GROUPBITMAP GROUPBITMAPAND
         GROUPBITMAPOR GROUPBITMAPXOR QUANTILES QUANTILEEXACT QUANTILESEXACT QUANTILEEXACTLOW QUANTILEEXACTHIGH
         QUANTILEEXACTWEIGHTED QUANTILEEXACTEXCLUSIVE QUANTILEEXACTINCLUSIVE QUANTILEDETERMINISTIC QUANTILETIMING
         QUANTILESTIMING QUANTILETIMINGWEIGHTED QUANTILETDIGEST QUANTILESTDIGEST QUANTILETDIGESTWEIGHTED
         QUANTILEBFLOAT16 QUANTILEGK QUANTILEDD MEDIANEXACT MEDIANTIMING MEDIANTDIGEST RETENTION WINDOWFUNNEL
         SEQUENCEMATCH SEQUENCECOUNT SIMPLELINEARREGRESSION",
    )
    .only(&[P::CLICKHOUSE]),
    // Only ClickHouse has the aggregate. Elsewhere, and so in generic SQL, `x = ANY(…)` is a comparison.
    scalar("ANY").only(&[P::POSTGRES]),
    aggregate("ANY").holds(Holds::One).only(&[P::CLICKHOUSE]),
    // Window functions.
    Function::window("ROW_NUMBER RANK DENSE_RANK PERCENT_RANK CUME_DIST NTILE"),
Function::window("FIRST_VALUE LAST_VALUE NTH_VALUE").holds(Holds::One),
    Function::window("LAG LEAD").holds(Holds::One).carries(Carries::Value),
    // Hashes.
    hash("MD5").expects(TextFirst),
    hash("SHA1 SHA256 SHA512 CRC32"),
    hash("SHA2").only(&[P::SNOWFLAKE, P::REDSHIFT, P::MYSQL, P::HIVE, P::SPARK]),
    hash("SHA").only(&[P::REDSHIFT, P::MYSQL, P::HIVE, P::SPARK]),
    hash("SHA224 SHA384").only(&[P::POSTGRES, P::CLICKHOUSE]),
    hash("HASH").only(&[P::SNOWFLAKE, P::DUCKDB, P::HIVE, P::SPARK]),
    hash("XXHASH64").only(&[P::SPARK, P::TRINO, P::CLICKHOUSE]),
    hash("FARMFINGERPRINT64").only(&[P::REDSHIFT, P::CLICKHOUSE]),
    hash("FNV_HASH").only(&[P::REDSHIFT, P::HIVE]),
    hash("MD5_NUMBER").only(&[P::SNOWFLAKE, P::DUCKDB]),
    hash("MD5_HEX MD5_BINARY MD5_NUMBER_LOWER64 MD5_NUMBER_UPPER64 SHA1_HEX SHA1_BINARY SHA2_HEX SHA2_BINARY")
        .only(&[P::SNOWFLAKE]),
    hash("FARM_FINGERPRINT").only(&[P::BIGQUERY]),
    hash("DIGEST HMAC CRYPT CRC32C HASHTEXT HASHTEXTEXTENDED").only(&[P::POSTGRES]),
    hash("FUNC_SHA1 MURMUR3_32_HASH").only(&[P::REDSHIFT]),
    hash("MD5_NUMBER_LOWER MD5_NUMBER_UPPER").only(&[P::DUCKDB]),
    hash("MASK_HASH MURMUR_HASH").only(&[P::HIVE]),
    hash("MURMUR3 SPOOKY_HASH_V2_32 SPOOKY_HASH_V2_64 HMAC_MD5 HMAC_SHA1 HMAC_SHA256 HMAC_SHA512").only(&[P::TRINO]),
    hash("HASHBYTES BINARY_CHECKSUM").only(&[P::TSQL]),
    hash("SHA3").only(&[P::SQLITE]),
    hash("ORA_HASH STANDARD_HASH DBMS_CRYPTO.HASH DBMS_CRYPTO.MAC DBMS_UTILITY.GET_HASH_VALUE").only(&[P::ORACLE]),
    hash(
        "MD4 HALFMD5 RIPEMD160 SHA512_256 BLAKE3 KECCAK256 SIPHASH64 SIPHASH64KEYED SIPHASH128 SIPHASH128KEYED
         SIPHASH128REFERENCE SIPHASH128REFERENCEKEYED CITYHASH64 FARMHASH64 INTHASH32 INTHASH64 JAVAHASH
         JAVAHASHUTF16LE HIVEHASH METROHASH64 MURMURHASH2_32 MURMURHASH2_64 MURMURHASH3_32 MURMURHASH3_64
         MURMURHASH3_128 GCCMURMURHASH KAFKAMURMURHASH XXH3 XXHASH32 WYHASH64 URLHASH CRC32IEEE CRC64",
    )
    .only(&[P::CLICKHOUSE]),
    aggregate("CHECKSUM").reveals(Reveals::Hash).only(&[P::TRINO, P::ORACLE]),
    hash("CHECKSUM").only(&[P::TSQL, P::REDSHIFT]),
    aggregate("HASH_AGG CHECKSUM_AGG").reveals(Reveals::Hash),
    // Choices.
    scalar("ISNULL")
        .means(Meaning::Coalesce).holds(Holds::One)
        .gives(Argument, Skipped)
        .carries(Carries::Value)
        .translated(COALESCE.unless(Caveat::TypeOfFirst)),
    scalar("COALESCE IFNULL NVL")
        .means(Meaning::Coalesce).holds(Holds::One)
        .gives(Argument, Skipped)
        .carries(Carries::Value)
        .translated(COALESCE),
    scalar("NULLIF")
        .means(Meaning::NullIf)
        .chooses_by(Choosers::Second)
        .gives(Argument, SpreadFromFirst)
        .translated(coded(Writing::NullIf).arguments(2, 2)),
    scalar("ZEROIFNULL").means(Meaning::ZeroIfNull).gives(Number, Unknown).translated(same("COALESCE($0, 0)")),
    scalar("NULLIFZERO").gives(Number, Spread).translated(same("NULLIF($0, 0)")),
    scalar("IF IFF IIF").holds(Holds::One)
        .chooses_by(Choosers::First)
        .gives(Argument, Chosen)
        .translated(coded(Writing::If).arguments(3, 3)),
    scalar("NVL2")
        .chooses_by(Choosers::First)
        .gives(Argument, Chosen)
        .translated(coded(Writing::IfNotNull).arguments(3, 3)),
    scalar("DECODE").chooses_by(Choosers::SubjectAndSearches),
    scalar("MULTIIF").chooses_by(Choosers::Conditions).only(&[P::CLICKHOUSE]),
    scalar("CHOOSE").chooses_by(Choosers::First).only(&[P::TSQL]),
    scalar("ELT").chooses_by(Choosers::First).only(&[P::MYSQL, P::HIVE, P::SPARK]),
    scalar("GREATEST")
        .gives(Argument, Skipped)
        .carries(Carries::Value)
        .translated(coded(Writing::Extreme("GREATEST")).arguments(2, 6)),
    scalar("LEAST")
        .gives(Argument, Skipped)
        .carries(Carries::Value)
        .translated(coded(Writing::Extreme("LEAST")).arguments(2, 6)),
    // Numbers.
    scalar("ABS").gives(Number, Spread).expects(NumberFirst).translated(same("ABS($0)")),
    scalar("SIGN").gives(Whole, Spread).translated(same("SIGN($0)")),
    scalar("FLOOR").gives(Whole, Spread).expects(NumberFirst).translated(same("FLOOR($0)")),
    scalar("CEIL CEILING").gives(Whole, Spread).expects(NumberFirst).translated(each(
        "CEILING($0)",
        "CEIL($0)",
        "CEIL($0)",
    )),
    scalar("ROUND")
        .gives(Rounded, Spread)
        .expects(NumberFirst)
        .translated(same("ROUND($*)").arguments(1, 2).unless(Caveat::HalvesToEven)),
    scalar("SQRT").gives(Fixed(Float), Spread).expects(NumberFirst).translated(same("SQRT($0)")),
    scalar("EXP").gives(Fixed(Float), Spread).expects(NumberFirst).translated(same("EXP($0)")),
    scalar("LN").gives(Fixed(Float), Spread).expects(NumberFirst).translated(same("LN($0)")),
    scalar("LOG10").gives(Fixed(Float), Spread).translated(each("LOG10($0)", "LOG(10, $0)", "LOG10($0)")),
    scalar("POWER")
        .gives(Fixed(Float), Spread)
        .expects(NumberFirst)
        .translated(same("POWER($0, $1)").arguments(2, 2).unless(Caveat::IntegerOfIntegers)),
    scalar("POW").gives(Fixed(Float), Spread).translated(same("POWER($0, $1)").arguments(2, 2)),
    scalar("MOD").gives(Number, Spread).translated(coded(Writing::Remainder).arguments(2, 2)),
    scalar("SAFE_DIVIDE TRY_DIVIDE")
        .gives(Fixed(Float), Spread)
        .translated(coded(Writing::QuotientOrNull).arguments(2, 2)),
    scalar("DIV0").gives(Fixed(Float), Spread).translated(coded(Writing::QuotientOrZero).arguments(2, 2)),
    // Text.
    scalar("LOWER").gives(Fixed(Text), Spread).expects(TextFirst).translated(same("LOWER($0)")),
    scalar("UPPER").gives(Fixed(Text), Spread).expects(TextFirst).translated(same("UPPER($0)")),
    scalar("LENGTH")
        .gives(Fixed(Integer), Spread)
        .expects(TextFirst)
        .carries(Carries::Nothing)
        .translated(LENGTH.unless(Caveat::CountsBytes)),
    scalar("CHAR_LENGTH CHARACTER_LENGTH").gives(Fixed(Integer), Spread).carries(Carries::Nothing).translated(LENGTH),
    scalar("OCTET_LENGTH BIT_LENGTH BYTE_LENGTH ARRAY_LENGTH JSON_ARRAY_LENGTH JSONB_ARRAY_LENGTH DATALENGTH")
        .carries(Carries::Nothing),
    scalar("CONCAT").gives(Fixed(Text), Unknown).translated(coded(Writing::Concatenation).arguments(2, MANY)),
    scalar("TRIM LTRIM RTRIM BTRIM").grammar(Grammar::Trim).expects(TextFirst),
    scalar("REPLACE SUBSTR SUBSTRING LEFT RIGHT SPLIT_PART STARTS_WITH INITCAP").expects(TextFirst),
    scalar(
        "REGEXP REGEXP_LIKE REGEXP_CONTAINS REGEXP_MATCH REGEXP_FULL_MATCH REGEXP_EXTRACT REGEXP_EXTRACT_ALL
         REGEXP_SUBSTR REGEXP_REPLACE REGEXP_COUNT REGEXP_INSTR REGEXP_SPLIT_TO_ARRAY",
    )
    .expects(TextAndPattern),
    scalar("NORMALIZE NORMALIZE_AND_CASEFOLD").grammar(Grammar::KeywordAt(1)),
    // Dates and times.
    scalar("DATE").gives(Fixed(Date), Spread).translated(same("CAST($0 AS DATE)")),
    scalar("YEAR").gives(Fixed(Integer), Spread).expects(Times).translated(same("EXTRACT(YEAR FROM $0)")),
    scalar("MONTH").gives(Fixed(Integer), Spread).expects(Times).translated(same("EXTRACT(MONTH FROM $0)")),
    scalar("DAY").gives(Fixed(Integer), Spread).expects(Times).translated(same("EXTRACT(DAY FROM $0)")),
    scalar("EXTRACT").grammar(Grammar::UnitFrom).expects(Times).translated(coded(Writing::Extract)),
    time_difference("DATEDIFF").grammar(Grammar::UnitFirstOfThree).translated(DAYS_BETWEEN),
    time_difference("DATE_DIFF").grammar(Grammar::UnitFirstOfThreeOrThird).translated(DAYS_BETWEEN),
    scalar("DATEDIFF_BIG TIMEDIFF TIMESTAMPDIFF").grammar(Grammar::UnitFirstOfThree).carries(Carries::Nothing),
    scalar("TIMESTAMP_DIFF").grammar(Grammar::UnitFirstOfThreeOrThird).carries(Carries::Nothing),
    scalar("DATETIME_DIFF TIME_DIFF").grammar(Grammar::UnitThird).carries(Carries::Nothing),
    scalar(
        "DATEADD DATESUB DATE_ADD DATE_SUB TIMEADD TIMESTAMPADD TIMESTAMPSUB TIMESTAMP_ADD TIMESTAMP_SUB DATE_BUCKET",
    )
    .grammar(Grammar::UnitFirstOfThree),
    scalar("DATE_TRUNC").grammar(Grammar::UnitFirstOrSecond).expects(Times),
    scalar("DATE_PART").grammar(Grammar::UnitFirst).expects(Times),
    scalar("DATETRUNC DATEPART DATENAME PGDATE_PART").grammar(Grammar::UnitFirst),
    scalar("DATETIME_TRUNC TIMESTAMP_TRUNC TIME_TRUNC").grammar(Grammar::UnitSecond),
    scalar("LAST_DAY").grammar(Grammar::UnitAlwaysSecond),
    scalar("TRUNC").grammar(Grammar::UnitOrDigitsSecond),
    scalar("STRFTIME AGE").expects(Times),
    scalar("GET_FORMAT").grammar(Grammar::KeywordAt(0)),
    // Conversions.
    table("CAST", Shape::Open, OneValue).means(Meaning::Cast),
    scalar("XMLCAST").means(Meaning::Cast),
    scalar("TRY_CAST SAFE_CAST").means(Meaning::SafeCast),
    scalar("CONVERT TRY_CONVERT").grammar(Grammar::Convert),
    scalar("IDENTITY").grammar(Grammar::TypeFirst),
    // Values that differ at each call. A clock is not among them, since it stands still during a statement.
    scalar("RANDOM RAND UUID UUIDV4 UUIDV7 GEN_RANDOM_UUID UUID_GENERATE_V4 UUID_STRING GENERATE_UUID NEWID NEXTVAL")
        .volatile(),
    scalar("SYS_GUID DBMS_RANDOM.VALUE").volatile().only(&[P::ORACLE]),
    scalar("GENERATEUUIDV4 GENERATEUUIDV7 RAND64").volatile().only(&[P::CLICKHOUSE]),
    // Structs, arrays and documents.
    scalar("STRUCT ROW STRUCT_PACK TUPLE").means(Meaning::Struct),
    scalar("NAMED_STRUCT OBJECT_CONSTRUCT OBJECT_CONSTRUCT_KEEP_NULL JSON_BUILD_OBJECT JSONB_BUILD_OBJECT MAP").means(Meaning::NamedStruct),
scalar("OBJECT").means(Meaning::NamedStruct).only(&[P::REDSHIFT]),
scalar("GET STRUCT_EXTRACT TUPLEELEMENT ELEMENT_AT TRY_ELEMENT_AT").means(Meaning::Member).holds(Holds::Element),
scalar("ARRAY_FIRST ARRAY_LAST LIST_EXTRACT ARRAYELEMENT").holds(Holds::Element),
scalar("GET_PATH JSON_EXTRACT_PATH_TEXT").means(Meaning::ByPath).only(&[P::SNOWFLAKE]),
scalar("JSON_EXTRACT_PATH JSON_EXTRACT_PATH_TEXT").means(Meaning::ByPath).only(&[P::DUCKDB]),
scalar("JSON_EXTRACT_PATH JSON_EXTRACT_PATH_TEXT JSONB_EXTRACT_PATH JSONB_EXTRACT_PATH_TEXT JSON_EXTRACT_ARRAY_ELEMENT_TEXT
JSONEXTRACTSTRING JSONEXTRACTINT JSONEXTRACTUINT JSONEXTRACTFLOAT JSONEXTRACTBOOL JSONEXTRACTRAW JSONEXTRACTARRAYRAW").means(Meaning::ByKeys),
scalar("JSON_EXTRACT JSON_EXTRACT_SCALAR JSON_EXTRACT_STRING JSON_EXTRACT_ARRAY JSON_EXTRACT_STRING_ARRAY JSON_VALUE JSON_VALUE_ARRAY
JSON_QUERY JSON_QUERY_ARRAY GET_JSON_OBJECT VARIANT_GET TRY_VARIANT_GET JSONB_PATH_QUERY_FIRST").means(Meaning::ByPath),
scalar("PARSE_JSON TRY_PARSE_JSON JSON_PARSE TO_VARIANT TO_JSON TO_JSONB JSON_UNQUOTE").means(Meaning::Reencodes),
scalar("FROM_JSON FROM_CSV FROM_XML").means(Meaning::ParsesAs),
scalar("UNTUPLE").means(Meaning::Unnest).only(&[P::CLICKHOUSE]),
scalar("WITH").means(Meaning::LocalNames).grammar(Grammar::LocalNames),
scalar(
        "DICTGET DICTGETORDEFAULT DICTGETORNULL DICTGETALL JOINGET JOINGETORNULL DICTGETSTRING DICTGETDATE
        DICTGETDATETIME DICTGETUUID DICTGETIPV4 DICTGETIPV6 DICTGETFLOAT32 DICTGETFLOAT64 DICTGETINT8 DICTGETINT16
        DICTGETINT32 DICTGETINT64 DICTGETUINT8 DICTGETUINT16 DICTGETUINT32 DICTGETUINT64 DICTGETSTRINGORDEFAULT
        DICTGETDATEORDEFAULT DICTGETDATETIMEORDEFAULT DICTGETUUIDORDEFAULT DICTGETIPV4ORDEFAULT DICTGETIPV6ORDEFAULT
        DICTGETFLOAT32ORDEFAULT DICTGETFLOAT64ORDEFAULT DICTGETINT8ORDEFAULT DICTGETINT16ORDEFAULT DICTGETINT32ORDEFAULT
        DICTGETINT64ORDEFAULT DICTGETUINT8ORDEFAULT DICTGETUINT16ORDEFAULT DICTGETUINT32ORDEFAULT
        DICTGETUINT64ORDEFAULT",
).grammar(Grammar::Lookup).only(&[P::CLICKHOUSE]),
scalar("DICTHAS DICTISIN DICTGETHIERARCHY DICTGETCHILDREN DICTGETDESCENDANTS").grammar(Grammar::Lookup).only(&[P::CLICKHOUSE]),
    scalar("ARRAY LIST_VALUE ARRAY_CONSTRUCT").holds(Holds::Array),
    scalar("ARRAYS_ZIP ZIP LIST_ZIP").means(Meaning::Zip),
    scalar("JSON_OBJECT").means(Meaning::NamedStruct).grammar(Grammar::JsonKeys),
scalar("JSON_TRANSFORM").grammar(Grammar::JsonEdits),
    scalar("XMLELEMENT XMLPI").grammar(Grammar::XmlNameFirst),
    scalar("XMLPARSE XMLSERIALIZE XMLFOREST XMLATTRIBUTES XMLCOLATTVAL XMLROOT XMLVALIDATE").grammar(Grammar::Xml),
    scalar(
        "QUERY EXIST TOSTRING GETLEVEL GETANCESTOR ISDESCENDANTOF GETSTRINGVAL GETCLOBVAL STDISTANCE STINTERSECTS
         STCONTAINS STWITHIN STASTEXT STAREA STBUFFER STLENGTH WRITE MODIFY GETDESCENDANT GETREPARENTEDVALUE GETNUMBERVAL
        GETBLOBVAL STCENTROID STENVELOPE STUNION STINTERSECTION STDIFFERENCE STASBINARY STISVALID STPOINTN MAKEVALID",
    )
    .means(Meaning::Method),
    scalar("VALUE").means(Meaning::MethodOrProposedValue),
    table("VALUES", Shape::Open, OneValue).means(Meaning::ProposedValue),
    scalar("UNPIVOT").means(Meaning::Unpivot),
    // Functions that give rows.
    table("UNNEST", Shape::Zipped, Rows).means(Meaning::Unnest).holds(Holds::Element).expects(Lists),
    table("EXPLODE EXPLODE_OUTER", Shape::Usually(&["col"]), RowsAndColumns).means(Meaning::Explode).holds(Holds::Element).expects(Lists),
    table("POSEXPLODE POSEXPLODE_OUTER", Shape::Usually(&["#pos", "col"]), RowsAndColumns).means(Meaning::Explode).holds(Holds::Element),
    table("VARIANT_EXPLODE VARIANT_EXPLODE_OUTER", Shape::Named(&["#pos", "key", "value"]), Rows)
        .means(Meaning::Explode),
    table("INLINE INLINE_OUTER", Shape::Open, RowsAndColumns).means(Meaning::Inline).holds(Holds::Element),
    table("STACK", Shape::Stack, RowsAndColumns),
    table("JSON_TUPLE PARSE_URL_TUPLE", Shape::Open, RowsAndColumns),
    table("ARRAYJOIN", Shape::Unknown, Rows).holds(Holds::Element),
    table("FLATTEN", Shape::Named(&["#seq", "key", "path", "index", "value", "this"]), OneValue).holds(Holds::Element),
    table("SPLIT_TO_TABLE STRTOK_SPLIT_TO_TABLE", Shape::Named(&["#seq", "index", "value"]), Rows),
    table("STRING_SPLIT", Shape::Usually(&["value"]), OneValue).expects(TextFirst),
    table("OPENJSON", Shape::Named(&["key", "value", "type"]), Rows),
    table(
        "JSON_EACH JSONB_EACH JSON_EACH_TEXT JSONB_EACH_TEXT JSON_TREE JSONB_TREE EACH",
        Shape::Usually(&["key", "value"]),
        Rows,
    ),
    table(
        "JSON_ARRAY_ELEMENTS JSONB_ARRAY_ELEMENTS JSON_ARRAY_ELEMENTS_TEXT JSONB_ARRAY_ELEMENTS_TEXT",
        Shape::Usually(&["value"]),
        Rows,
    ).holds(Holds::Element),
    table("GENERATOR", Shape::Named(&[]), Rows),
    table("NUMBERS NUMBERS_MT", Shape::Named(&["number"]), Rows),
    table("RANGE", Shape::Single, OneValue).only(&[P::DUCKDB]),
table("RANGE", Shape::Named(&["id"]), OneValue),
table("SEQUENCE", Shape::Single, OneValue).only(&[P::POSTGRES]),
table("SEQUENCE", Shape::Named(&["sequential_number"]), OneValue),
table("GENERATE_SERIES", Shape::Single, Rows).only(&[P::POSTGRES]),
table("GENERATE_SERIES", Shape::Usually(&["value"]), Rows).only(&[P::TSQL, P::SQLITE]),
table("ZEROS ZEROS_MT", Shape::Named(&["zero"]), Rows).only(&[P::CLICKHOUSE]),
    table(
        "GENERATE_SERIES GENERATE_SUBSCRIPTS STRING_TO_TABLE JSON_OBJECT_KEYS JSONB_OBJECT_KEYS JSON_PATH_QUERY
         JSONB_PATH_QUERY SKEYS SVALS",
        Shape::Single,
        Rows,
    ),
    table("REGEXP_SPLIT_TO_TABLE REGEXP_MATCHES", Shape::Single, Rows).expects(TextAndPattern),
    table("NODES", Shape::Single, Rows).means(Meaning::Method),
    table(
        "JSON_TO_RECORD JSONB_TO_RECORD JSON_TO_RECORDSET JSONB_TO_RECORDSET JSON_POPULATE_RECORD JSONB_POPULATE_RECORD
         JSON_POPULATE_RECORDSET JSONB_POPULATE_RECORDSET JSON_TABLE XMLTABLE OPENXML",
        Shape::Open,
        Rows,
    ),
    table(
        "SHOW DIRECTORY GENERATERANDOM INPUT NULL FORMAT STRING_TO_ARRAY TS_DEBUG TS_PARSE ACLEXPLODE XMLSEQUENCE
        PG_OPTIONS_TO_TABLE SQL_KEYWORDS COLLATIONS GLOB REPEAT DUCKDB_TABLES DUCKDB_COLUMNS DUCKDB_VIEWS DUCKDB_SETTINGS
        PRAGMA_TABLE_INFO PARQUET_METADATA PARQUET_SCHEMA INFER_SCHEMA EVENT_LOG SYS.ODCIVARCHAR2LIST
        SYS.ODCINUMBERLIST SYS.ODCIDATELIST APEX_STRING.SPLIT DBMS_XPLAN.DISPLAY INFORMATION_SCHEMA.QUERY_HISTORY
        INFORMATION_SCHEMA.TASK_HISTORY INFORMATION_SCHEMA.COPY_HISTORY INFORMATION_SCHEMA.LOGIN_HISTORY",
 Shape::Open, OneValue),
// Functions that take a table.
of_table("APPENDS CHANGES", Keeps::All, &["#_change_type", "#_change_timestamp"], None),
of_table("TABLE_CHANGES", Keeps::All, &["#_change_type", "#_commit_version", "#_commit_timestamp"], None),
of_table("CHANGETABLE", Keeps::All, &["#sys_change_*"], None),
of_table("GAP_FILL", Keeps::NamedOrAllWithout("value_columns"), &[], None),
of_table("RANGE_SESSIONIZE", Keeps::All, &["session_range"], None),
of_table("TUMBLE HOP", Keeps::All, &["window_start", "window_end"], None),
of_table("ML.FEATURES_AT_TIME", Keeps::All, &[], None),
of_table("EXCLUDE_COLUMNS", Keeps::Unnamed, &[], None),
of_table("EXTERNAL_OBJECT_TRANSFORM", Keeps::All, &["signed_url"], Some("uri")),
of_table("ML.PREDICT", Keeps::All, &["predicted_*", "centroid_id*", "nearest_centroids_*", "principal_component_*", "latent_col_*"], None),
of_table("ML.EXPLAIN_PREDICT", Keeps::All, &["predicted_*", "probability*", "top_feature_*", "baseline_prediction_*", "prediction_value*", "approximation_*"], None),
of_table("ML.RECOMMEND", Keeps::All, &["predicted_*"], None),
of_table("ML.DETECT_ANOMALIES", Keeps::All, &["is_anomaly", "anomaly_*", "lower_bound*", "upper_bound*", "normalized_distance*", "centroid_id*", "mean_squared_*"], None),
of_table("ML.GENERATE_TEXT", Keeps::All, &["ml_generate_text_*"], Some("prompt")),
of_table("AI.GENERATE_TEXT", Keeps::All, &["result", "full_response", "status"], Some("prompt")),
of_table("AI.GENERATE_TABLE", Keeps::All, &["*"], Some("prompt")),
of_table("ML.GENERATE_EMBEDDING ML.GENERATE_TEXT_EMBEDDING", Keeps::All, &["ml_generate_embedding_*", "ml_embed_text_*", "text_embedding*"], Some("content")),
of_table("AI.GENERATE_EMBEDDING", Keeps::All, &["embedding", "statistics", "status"], Some("content")),
of_table("ML.TRANSLATE ML.UNDERSTAND_TEXT", Keeps::All, &["ml_translate_*", "ml_understand_text_*"], Some("text_content")),
of_table("ML.ANNOTATE_IMAGE ML.TRANSCRIBE ML.PROCESS_DOCUMENT", Keeps::All, &["*"], Some("uri")),
of_table("AI.FORECAST AI.DETECT_ANOMALIES", Keeps::Listed("id_cols"), &["*"], None),
of_table("AI_FORECAST", Keeps::Listed("group_col"), &["*"], None),
table(
        "ML.EVALUATE ML.FORECAST ML.EXPLAIN_FORECAST ML.TRANSFORM ML.CONFUSION_MATRIX ML.ROC_CURVE ML.WEIGHTS
        ML.ADVANCED_WEIGHTS ML.CENTROIDS ML.FEATURE_INFO ML.FEATURE_IMPORTANCE ML.GLOBAL_EXPLAIN ML.TRAINING_INFO
        ML.TRIAL_INFO ML.ARIMA_EVALUATE ML.ARIMA_COEFFICIENTS ML.HOLIDAY_INFO ML.PRINCIPAL_COMPONENTS
        ML.PRINCIPAL_COMPONENT_INFO ML.RECONSTRUCTION_LOSS ML.GET_INSIGHTS ML.DESCRIBE_DATA ML.VALIDATE_DATA_SKEW
        ML.VALIDATE_DATA_DRIFT ML.ENTITY_FEATURES_AT_TIME AI.EVALUATE SUMMARIZE CONTAINSTABLE
        FREETEXTTABLE SEMANTICKEYPHRASETABLE",
 Shape::Open, OneValue),
table("VECTOR_SEARCH", Shape::Neighbours, OneValue),
table("CROSSTAB CROSSTAB2 CROSSTAB3 CROSSTAB4", Shape::Crosstab, OneValue),
// Functions that read from outside the database.
    table(
        "READ_CSV READ_CSV_AUTO READ_JSON READ_JSON_AUTO READ_JSON_OBJECTS READ_JSON_OBJECTS_AUTO READ_NDJSON
         READ_NDJSON_AUTO READ_NDJSON_OBJECTS READ_PARQUET READ_AVRO READ_ARROW READ_XLSX READ_XML READ_TEXT READ_BLOB
         READ_DUCKDB READ_FILES READ_KAFKA READ_KINESIS READ_PUBSUB READ_PULSAR READ_STATESTORE READ_STATE_METADATA",
        Shape::Files { lists: true },
        OneValue,
    )
    .grammar(Grammar::Options),
    table(
        "PARQUET_SCAN CSV_SCAN DELTA_SCAN ICEBERG_SCAN ST_READ FILE URL S3 GCS HDFS AZUREBLOBSTORAGE DELTALAKE ICEBERG",
        Shape::Files { lists: true },
        OneValue,
    ),
    table("CLOUD_FILES", Shape::Files { lists: false }, OneValue),
    scalar("OPENROWSET").grammar(Grammar::Options),
    table(
        "OPENQUERY OPENDATASOURCE EXTERNAL_QUERY DBLINK MYSQL POSTGRESQL JDBC POSTGRES_QUERY
         MYSQL_QUERY POSTGRES_SCAN SQLITE_SCAN RESULT_SCAN ODBC MONGODB REDIS SQLITE EXECUTABLE REMOTE_QUERY GRAPH_TABLE",
        Shape::Outside,
        OneValue,
    ),
];
