from gpudiag._program import main

main()
