"""The Itanium C++ ABI's mangling grammar, in the notation that `machine` compiles.

Parsing a name builds a tree in which substitutions and template parameters stand for what they refer to.
Rules replace subtrees, so the shape of the tree decides what a rule can reach, and it follows clang's.
Like clang's, it leaves out what shifts between builds: thunk offsets, the numbers of local entities, and the
mark of internal linkage.

A rule is a list of `heads: steps`. The longest head that fits the input is taken, with no backtracking.
In a head, `[ab]` is either byte, the part in parentheses is not consumed, `$` is the end and `*` fits always.

    'E'  'E'?      expect these bytes; skip this byte if it is there
    rule  ^rule    parse a rule, whose changes to the flags are undone; or kept
    rule*E         parse a rule again and again, up to and including `E`
    >rule          continue with a rule, and do not come back
    flag?>rule     the same, if the flag is set
    @tag?>rule     the same, if the last value is a node with that tag
    +flag  -flag   set or clear a flag
    =tag  =tag/2   replace this rule's values, or the last two, by a node; a bare `=` is tagged by the head
    <action>       see `_forest.pyx`

The flags are `own` (this is the name of the function itself), `templated` and `structor` (which decide
whether a return type follows), `symbolic` (template parameters are not known here), `bare` (template
arguments that follow belong to someone else), and the qualifiers of a member function.
"""

_QUALIFIERS = ("r", "V", "K", "rV", "rK", "VK", "rVK")
_FUNCTION_TYPE = " ".join(f"({cv}F) ({cv}D[oOwx])" for cv in ("", *_QUALIFIERS))
_CV = " ".join(_QUALIFIERS)
_UNARY = "a[dw] co de n[gt] ps"
_BINARY = "a[NSan] cm d[Vv] e[Ooq] g[et] ix l[Sest] m[ILil] ne o[Ror] p[Llmt] r[MSms] ss"

_ENCODINGS = """
symbol
    _Z __Z: encoding >suffix
    ___Z ____Z: encoding '_block_invoke' <rest> <drop> =block
    *: <rest> =name
suffix
    (.): <rest> =suffixed
    *:
encoding
    *: <enter> entity <leave>
entity
    T[VTISF]: type =
    TA: argument =
    T[WH] GV: name =
    TC: type offset type =
    Th: offset encoding =
    Tv: offset offset encoding =
    Tc: call_offset call_offset encoding =
    GA GT[nt]: encoding =
    GR: name <sequence> '_'? =
    GI: module =
    *: +own ^name -own >signature
call_offset
    h: offset
    v: offset offset
offset
    *: <number> <drop> '_'
signature
    ($) ([E._]):
    (Ua9enable_ifI): enable_if >result
    *: >result
enable_if
    Ua9enable_ifI: argument*E =
result
    *: structor?>parameters templated?>return_type >parameters
return_type
    *: type =returns/1 >parameters
parameters
    v: >more_parameters
    *: type >more_parameters
more_parameters
    ($) ([E._]): -templated -structor <flags> =function
    Q: constraint >more_parameters
    U17pass_object_size[0-3] U25pass_dynamic_object_size[0-3]: =/1 >more_parameters
    *: type >more_parameters
"""

_NAMES = f"""
name_fragment
    St($): std
    *: name
name
    N: ^member_qualifiers >first_component
    Z: encoding 'E' >local_entity
    St: std ^unqualified =nested >template_name
    (S): substitution @module?>name_in_module >instance
    *: ^unqualified >template_name
name_in_module
    *: ^attached >template_name
template_name
    (I): <save> >instance
    *:
instance
    (I): ^arguments =template/2
    *:
std
    *: <std> =name
member_qualifiers
    r: +restrict >member_qualifiers
    V: +volatile >member_qualifiers
    K: +const >member_qualifiers
    R: +lvalue
    O: +rvalue
    H: +explicit_object
    *:
first_component
    St: std >components
    (S): substitution @module?>first_in_module >components
    (T): template_parameter >prefix
    (D[tT]): decltype >prefix
    *: ^unqualified >prefix
first_in_module
    *: ^attached >prefix
prefix
    *: <save> 'M'? >components
components
    E: <unsave>
    (I): ^arguments =template >prefix
    (S): -templated substitution ^attached =nested >prefix
    F: -templated ^unqualified =friend >prefix
    *: -templated ^unqualified =nested >prefix
local_entity
    s: discriminator =string
    d: offset ^name =local
    *: ^name discriminator =local
discriminator
    _([0-9]): <digit>
    __([0-9]): offset
    *:
unqualified
    (W): module >attached
    *: 'L'? ^simple_name >abi_tags
attached
    *: submodule 'L'? ^simple_name =attached/2 >abi_tags
module
    W: source_name =module <save> >submodule
submodule
    W: source_name =module/2 <save> >submodule
    WP: source_name =partition/1 =module/2 <save> >submodule
    *:
abi_tags
    B: <identifier> =tagged/2 >abi_tags
    *:
simple_name
    ([1-9]): >source_name
    C[1-5] D[01245]: +structor =
    CI[1-5]: +structor base_class =
    cv: +structor conversion =
    Ut: <number> '_' =
    Ub: offset =
    Ul: closure =
    DC: source_name*E =
    li v[0-9]: source_name =
    {_UNARY} {_BINARY} cl d[al] mm n[aw] pp qu: =
source_name
    *: <identifier> =name
base_class
    *: -own name
conversion
    *: -own +symbolic +bare type
closure
    *: -own +symbolic closure_part*E <number> '_'
closure_part
    (T[yptnk]): >declaration
    Q: >constraint
    v:
    *: >type
substitution
    S[abdios]: = >tagged_abbreviation
    S: <recall> '_'
tagged_abbreviation
    (B): abi_tags <save>
    *:
"""

_TEMPLATES = """
arguments
    I: own?>own_arguments listed_argument*E =arguments
own_arguments
    *: +templated <unbind> own_argument*E =arguments
own_argument
    (T[yptnk]): -own declaration own_argument =declared
    Q: >constraint
    *: -own argument <bind>
listed_argument
    Q: >constraint
    *: -bare >argument
argument
    X: expression 'E'
    J: argument*E =pack
    (L): >literal
    (T[yptnk]): declaration argument =declared
    *: >type
declaration
    Ty: =
    Tk: +symbolic name =
    Tn: type =
    Tt: declaration*E =
    Tp: declaration =
    Q: >constraint
constraint
    *: -own +symbolic expression =requires
template_parameter
    TL: <number> '_' <number> '_' =
    T: symbolic?>unknown_parameter <parameter> '_'
unknown_parameter
    *: <number> '_' =
"""

_TYPES = f"""
type
    [vwbcahstijlmxynofdegz] D[defhisuacn] D[AR][stijlm] DSD[AR][stijlm]: =
    DF: <number> float_kind =
    D[kK]: name =
    [PROCG] Dp: type = <save>
    M: type type = <save>
    A Dv: dimension element = <save>
    D[BU]: dimension = <save>
    u: <identifier> >vendor_type
    {_FUNCTION_TYPE}: function_type <save>
    ([rVKU]): qualified_type <save>
    (D[tT]): decltype <save>
    T[sue]: name = <save>
    (T): template_parameter <save> >template_id
    (S): substitution @module?>class_in_module >template_id
    (St) (U[tl]) *: name <save>
class_in_module
    *: name_in_module <save>
template_id
    (I): bare?>nothing arguments =template <save>
    *:
nothing
    *:
float_kind
    [_bx]: =
dimension
    ([0-9_]): <number> '_'
    *: expression '_'
element
    p: =
    *: >type
vendor_type
    (I): arguments = <save>
    *: =name <save>
qualified_type
    U: <identifier> optional_arguments qualified_type =
    {_CV}: type =
    *: >type
optional_arguments
    (I): >arguments
    *:
function_type
    {_CV} Do: = >function_type
    DO: expression 'E' = >function_type
    Dw: type*E = >function_type
    Dx: >function_type
    F: 'Y'? type =returns/1 >function_parameters
function_parameters
    E RE OE: =
    v: >function_parameters
    *: type >function_parameters
decltype
    D[tT]: expression 'E' =decltype
"""

_EXPRESSIONS = f"""
expression
    {_UNARY} pp pp_ mm mm_ d[al] gsd[al] az sz te nx sp sZ tw: expression =
    {_BINARY} d[st]: expression expression =
    qu: expression expression expression =
    at st ti: type =
    [cdrs]c: type expression =
    c[lp] il: expression*E =
    tl: type expression*E =
    cv: type operands =
    n[wa] gsn[wa]: placement type initializer =
    di: source_name expression =
    dx: expression expression =
    dX: expression expression expression =
    f[lr]: fold_operator expression =
    f[LR]: fold_operator expression expression =
    fpT tr: =
    fp: >function_parameter
    fL([0-9]): <number> <drop> 'p' >function_parameter
    sP: argument*E =
    mc so: type expression <number> selector*E =
    rq: requirement*E =
    rQ: type*_ requirement*E =
    u: source_name argument*E =
    u8__uuidoft: type =
    u8__uuidofz: expression =
    gs: expression =
    sr: unresolved_type >unresolved_member
    sr([0-9]): simple_id >unresolved_scopes
    srN: unresolved_type >unresolved_scopes
    sr(St) sr(NSt) sr(N[0-9]): type >unresolved_member
    (L): >literal
    (T): >template_parameter
    *: >unresolved_name
operands
    _: expression*E
    *: expression
placement
    *: expression*_ =
initializer
    pi *: expression*E
fold_operator
    {_BINARY} ds: =
function_parameter
    *: member_qualifiers <number> '_' =
selector
    _: <number> =
    p: =
requirement
    X: expression =
    N: =
    R: name =
    T: type =
    Q: expression =
unresolved_type
    (T): template_parameter <save> >instance
    (D): decltype <save> >instance
    *: substitution >instance
unresolved_scopes
    E: >unresolved_member
    *: simple_id =member >unresolved_scopes
unresolved_member
    *: unresolved_name =member
unresolved_name
    dn([0-9]): simple_id =destructor
    dn: unresolved_type =destructor
    on *: >simple_id
simple_id
    *: simple_name >instance
literal
    LZ L_Z: encoding 'E'
    L[wbcahstijlmxynofdeg]: <value> 'E' =
    LDn: '0'? 'E' =
    L(Ul): simple_name 'E' =
    L: type <value> 'E' =
"""

GRAMMAR = _ENCODINGS + _NAMES + _TEMPLATES + _TYPES + _EXPRESSIONS
