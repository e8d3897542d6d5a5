from hypothesis import strategies as st

weight = st.one_of(
    st.just(0.0),
    st.integers(0, 9).map(float),
    st.floats(0, 1),
    st.floats(0, allow_infinity=False),
    st.builds(lambda digits, power: digits * 10.0**power, st.floats(1, 9), st.integers(-300, 300)),
)
row = st.one_of(
    st.lists(weight, max_size=70),
    st.lists(st.floats(0, 1), max_size=70),
    st.builds(lambda few, times: few * times, st.lists(weight, max_size=3), st.integers(1, 90)),
)
weights = row.filter(any)
