"""Recognises errors that another Python (from 3.8), NumPy (from 1.19) or SciPy (from 1.5) would not raise."""

import re
from types import ModuleType

import numpy as np

# For each module or type, the attributes that only some versions have. NumPy's own errors name most that it removed.
_ATTRIBUTES = {
    "math": "cbrt exp2 fma fmax fmin sumprod",
    "itertools": "batched",
    "heapq": r"heap\w+_max",
    "statistics": "kde kde_random",
    "random": "binomialvariate",
    "collections": "Callable Hashable Iterable Iterator Mapping MutableMapping MutableSequence Sequence Set Sized",
    "fractions": "gcd",
    "int": "is_integer",
    "Fraction": "is_integer from_number",
    "numpy": "unstack matvec vecmat minmax top_k cumulative_(sum|prod) unique_(all|counts|inverse) isdtype strings fix"
    " bitwise_(count|invert|left_shift|right_shift) chararray typeDict warnings dual compat MachAr fv pv npv irr pmt",
    "numpy.linalg": "cross diagonal matmul matrix_norm matrix_transpose outer svdvals tensordot trace vecdot"
    " vector_norm linalg",
    "ndarray": "device to_device itemset newbyteorder",
    "scipy.integrate": "trapz cumtrapz simps quadrature romberg cumulative_simpson cubature nsum tanhsinh",
    "scipy.linalg": "kron pinv2 tri tril triu",
    "scipy.misc": "derivative central_diff_weights ascent face electrocardiogram",
    "scipy.signal": "barthann bartlett blackman blackmanharris bohman boxcar chebwin cosine exponential flattop"
    " gaussian hamming hann hanning kaiser nuttall parzen triang tukey cwt morlet2? ricker (lsim|impulse|step)2",
    "scipy.special": r"btdtri? c?lpmn lpn sph_harm(_y)? softplus (assoc_|sph_)?legendre_p(_all)?",
    "scipy.stats": "binom_test itemfreq median_absolute_deviation find_repeats trapz quantile Normal Uniform Binomial",
    "scipy.spatial.distance": "kulsinski matching sokalmichener wminkowski",
    "csr_matrix": "A H",
    "csc_matrix": "A H",
}
_MESSAGES = re.compile(
    r"was removed|expired|is now private|has been removed|Python integer \S+ out of bounds for"
    r"|unexpected keyword argument '(stable|device|descending|sorted|sym_pos|turbo|eigvals|even)'"
    r"|^(cgs?|bicg|bicgstab|l?gmres|minres)\(\) got an unexpected keyword argument 'r?tol'"
    r"|must be \(arrays of\) 3-dimensional vectors|The binary mode of fromstring|Population must be a sequence"
)


def is_of_another_version(error: BaseException) -> bool:
    if isinstance(error, AttributeError) and error.name:
        owner = error.obj.__name__ if isinstance(error.obj, ModuleType) else type(error.obj).__name__
        if owner == "numpy.lib" and error.name in vars(np):  # NumPy 1 had many of its functions there too.
            return True
        if any(re.fullmatch(pattern, error.name) for pattern in _ATTRIBUTES.get(owner, "").split()):
            return True
    is_likely = isinstance(error, AttributeError | TypeError | ValueError | OverflowError | NotImplementedError)
    return is_likely and bool(_MESSAGES.search(str(error)[:300]))
