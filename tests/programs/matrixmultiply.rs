//! Multiplies matrices of both float types, of a size that leaves edges.

const SIDE: usize = 300;

macro_rules! products {
    ($float:ty, $gemm:path) => {{
        let matrix = |seed: usize| (0..SIDE * SIDE).map(|at| (at * seed % 17) as $float - 8.0).collect::<Vec<_>>();
        let (a, b, mut c) = (matrix(3), matrix(5), matrix(7));
        let (row, a, b) = (SIDE as isize, a.as_ptr(), b.as_ptr());
        for round in 0..200 {
            let (down, across) = if round % 2 == 0 { (row, 1) } else { (1, row) };
            // SAFETY: each matrix has `SIDE` rows and columns.
            unsafe { $gemm(SIDE, SIDE, SIDE, 1.0, a, down, across, b, row, 1, 0.5, c.as_mut_ptr(), row, 1) };
        }
        println!("{}", c.iter().map(|&own| f64::from(own).abs()).sum::<f64>());
    }};
}

fn main() {
    products!(f32, matrixmultiply::sgemm);
    products!(f64, matrixmultiply::dgemm);
}
